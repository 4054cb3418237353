"""A trained model's figures in plain words."""

from models.bundle import Bundle


def describe_training(bundle: Bundle) -> list[str]:
    figures = bundle.evaluation
    lines = [
        f"Model {bundle.id} ({bundle.method}): {figures['samples']} samples from {figures['subjects']} subjects.",
        f"Classes: {', '.join(bundle.classes)}"
        + (f" (healthy: {bundle.healthy})." if bundle.healthy else "."),
        "On subjects that fitting, tuning and the thresholds never saw:",
    ]
    for name, what in (("accuracy", "the likeliest class is"), ("accepted_accuracy", "results are")):
        if figures[name] is not None:
            low, high = figures[f"{name}_interval"]
            lines.append(
                f"  {what} right {figures[name]:.1%} of the time (95% interval {low:.0%} to {high:.0%})"
            )
    codes = ", ".join(f"{count} {code}" for code, count in figures["invalid_codes"].items())
    lines.append(
        f"  {figures['coverage']:.1%} get a result, {figures['referred']:.1%} are referred, "
        f"{figures['invalid']:.1%} are invalid" + (f" ({codes})" if codes else "")
    )
    return [*lines, *referral_warnings(bundle), *bundle.card["limits"]]


def referral_warnings(bundle: Bundle) -> list[str]:
    """Why the model gives fewer results than its user may expect, and what would help."""
    figures = bundle.evaluation
    target = f"{figures['target_accuracy'] * 100:g}%"
    if figures["answered_classes"]:
        warnings = []
        if silent := [name for name in bundle.classes if name not in figures["answered_classes"]]:
            warnings.append(
                f"The data cannot support {target} accuracy for {', '.join(silent)}: always referred."
            )
        if figures["accepted_accuracy"] is None:
            warnings.append(
                f"Only the whole cohort supports {target} accuracy: no validation fold gave a result, so the "
                "accuracy of results is unconfirmed. Check it on new subjects with `evaluate`."
            )
        elif figures["accepted_accuracy"] < figures["target_accuracy"]:
            warnings.append(f"In validation, results fell short of the {target} target.")
        return warnings
    cause = (
        f"the data cannot support {target} accuracy"
        if figures["beats_chance"]
        else "it is no better than chance"
    )
    supported, more = figures["supported_target"], figures["more_subjects"]
    return [
        f"This model refers everything: {cause}.",
        f"The data does support --target-accuracy {supported:g}."
        if supported
        else "The data supports no target.",
        f"For {target}, roughly {more} more subjects are needed, if the differences seen so far hold up."
        if more
        else f"Even {19 * figures['subjects']} more subjects like these would not reach {target}: "
        "the classes overlap too much.",
    ]
