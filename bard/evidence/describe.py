"""The priors that a model was given, in words."""

from bard.evidence import plan as defaults
from bard.evidence.plan import Plan
from bard.priors import Prior


def describe(plan: Plan) -> dict[str, str]:
    model, stated = plan.model, plan.stated
    words = {}
    if plan.amplitude is None:
        floor = f"{defaults.VISIBLE:g} sigma^2 / (2 N T)"
        ceiling = f"{defaults.MOST_SIGNAL_TO_NOISE:g} sigma^2 / (2 dt)"
        if not plan.relative:
            floor = floor.replace("sigma^2", "s^2")
            ceiling = (
                f"{defaults.MOST_SIGNAL_TO_STEP:g} m / (2 dt); s^2 is the median of sigma^2, held "
                f"between m / {defaults.MOST_SIGNAL_TO_NOISE:g} and m / 2"
            )
        words["D"] = f"log-uniform, from {floor} to {ceiling}"
    if model.shape and not plan.size:
        prior = model.shape.prior
        by_track = model.shape.description or "the model's own, by the track's duration"
        words[model.shape.name] = str(prior) if isinstance(prior, Prior) else by_track
    if plan.default_speed:
        limits = f"sqrt(4 D / T) to {defaults.MOST_STEP_SDS:g} sqrt(2 D / dt)"
        if not plan.moves:
            limits = f"sigma / T to {defaults.MOST_SIGMAS:g} sigma / dt"
        words["speed"] = f"log-uniform, from {limits}, in any direction"
    if stated.velocity:
        words["velocity"] = "; ".join(map(str, stated.velocity))
    low, high = defaults.FREE_VARIANCE
    words["sigma"] = str(plan.sigma or f"log-uniform, from sqrt({low:g} m) to sqrt({high:g} m)")
    return words | {name: str(prior) for name, prior in stated.priors.items()}


SYMBOLS = (
    "N is the track's number of points, T its duration, m its mean squared step per axis, "
    "and dt the frame interval"
)
