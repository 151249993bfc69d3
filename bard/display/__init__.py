"""How results are put before a reader: colours, numbers in words, and short summaries."""


def printable(name: object) -> str:
    """A user's text on one line. A file's name can hold control characters, and any bytes."""
    text = str(name)
    if text.isprintable():
        return text
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
