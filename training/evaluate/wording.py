"""Numbers and lists as a sentence has them."""

from collections.abc import Iterable

from training.evaluate.statistics import Estimate

_MAX_LISTED = 8


def percent(share: float) -> str:
    """Whole, except that nothing short of all or none is rounded to it."""
    margin = min(share, 1 - share)
    if margin < 1e-12 or margin >= 0.01:
        return f"{share:.0%}"
    return f"{share:.1%}" if margin >= 0.001 else f"{min(max(share, 0.0001), 0.9999):.2%}"


def exact_percent(share: float) -> str:
    """For a setting, such as a target of 99.5%."""
    return f"{round(share * 100, 8):g}%"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} (95% interval {percent(estimate.low)} to {percent(estimate.high)})"


def points(gap: Estimate) -> str:
    """A difference of two shares."""
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * part for part in gap)).replace("-", "−")


def people(count: float) -> str:
    """An expected number, which is not rounded to nobody."""
    return f"{count:,.0f}" if count >= 9.5 or count == 0 else f"{max(count, 0.1):.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def only_first(limit: int, total: int, things: str) -> str:
    """A sentence to add to a note if `limit` left some out."""
    return f" Only the first {limit} of {total:,} {things} are shown." if total > limit else ""


def some_drawn(drawn: int, total: int) -> str:
    return f" {drawn:,} of the {total:,} valid samples are drawn, spread over the subjects." * (drawn < total)


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    words = list(items)
    if len(words) > _MAX_LISTED:
        words[_MAX_LISTED - 1 :] = [f"{len(words) - _MAX_LISTED + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
