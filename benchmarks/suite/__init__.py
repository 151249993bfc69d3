"""Run every benchmark, judge its targets, and write its tables and pictures."""
