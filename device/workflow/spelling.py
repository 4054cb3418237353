"""Entering a code with three buttons. Each press keeps a third of the letters, so one takes at most five presses."""

import string
from dataclasses import replace

from device.identifiers import MAX_LENGTH
from device.workflow.codes import offer
from device.workflow.facts import Facts
from device.workflow.state import State, Step

LETTERS = f"{string.digits}-./{string.ascii_uppercase}"
BUTTONS = ("back", "next", "select")


def thirds(letters: str) -> tuple[str, str, str]:
    """What each button keeps. Of two letters, the last button has none."""
    first, second = -(-len(letters) // 3), -(-2 * len(letters) // 3)
    return letters[:first], letters[first:second], letters[second:]


def spell(state: State, button: str, facts: Facts) -> State:
    assert state.before
    if state.letters:
        kept = thirds(state.letters)[BUTTONS.index(button)] or state.letters
        if len(kept) > 1:
            return replace(state, letters=kept)
        return replace(state, text=(state.text + kept)[:MAX_LENGTH], letters="")
    if button == "back":
        return replace(state, text=state.text[:-1]) if state.text else state.before
    if button == "next":
        return replace(state, letters=LETTERS)
    following = offer(state.before, state.text, facts) if state.text else state
    is_refused = following.step is Step.NOTICE and following.before is state.before
    return (
        replace(following, before=state) if is_refused else following
    )  # so that one letter can be put right
