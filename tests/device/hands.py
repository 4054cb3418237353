"""Working a device as its operator does, by what the English display says."""

import time

DEADLINE_S = 120
PACK = "(17)491231(10)L1"


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Hands:
    """A subclass gives `screen()`, `push(button)` and `scan(text)`.

    Each returns the screen that follows, as the daemon's reply has it: "step", "text" and "keys".
    """

    def press(self, *buttons):
        """Returns the screen after the last."""
        return [self.push(button) for button in buttons][-1]

    def pick(self, *entries):
        """In each menu in turn, moves to the entry that starts so, and selects it."""
        for entry in entries:
            screen = self.screen()
            for _ in screen["text"]:
                if any(line.startswith(f"> {entry}") for line in screen["text"]):
                    break
                screen = self.push("next")
            else:
                raise AssertionError(f"no {entry!r} in {screen['text']}")
            screen = self.push("select")
        return screen

    def reach(self, *steps):
        return wait_for(lambda: (screen := self.screen())["step"] in steps and screen, steps)

    def go_home(self):
        while self.screen()["step"] != "HOME":
            self.push("back")

    def spell(self, code):
        self.pick("Enter by buttons")
        for letter in code:
            keys = self.push("next")["keys"]
            while keys["next"] != "Add":
                keys = self.push(next(button for button in keys if _holds(keys[button], letter)))["keys"]
        return self.push("select")

    def sign_in(self, badge="OP"):
        """From the first screen."""
        if "Sign out" in self.screen()["text"]:
            self.pick("Sign out")
        self.pick("Sign in")
        screen = self.scan(badge)
        return self.push("select") if screen["step"] == "NEW_OPERATOR" else screen

    def enter_test(self, assay, subject="S1", pack=PACK):
        """From the first screen, signed in, to the confirmation or whatever stands in its way."""
        if self.pick("New test")["step"] == "ASSAY":
            self.pick(assay.title())
        screen = self.scan(subject)
        if screen["step"] == "CONFIRM" and assay.title() not in screen["text"][0]:
            self.push("next")
            self.pick("Assay", assay.title())
        return self.scan(pack)

    def measure(self):
        """From the confirmation to what comes of it, with any breath at the set flow."""
        while (screen := self.screen())["step"] not in ("OUTCOME", "REPORT", "NOTICE"):
            assert screen["step"] != "SPELL", f"something has yet to be entered: {screen['text']}"
            if screen["step"] in ("INHALE", "EXHALE", "BLOW", "RUNNING"):
                self.wait()
            else:
                self.push("next" if screen["step"] == "FLOW" else "select")
        return screen

    def service(self, entry, assay):
        """Runs a control or a calibration from the first screen, signed in."""
        if self.pick("Controls", entry)["step"] == "ASSAY":
            self.pick(assay.title())
        return self.measure()

    def wait(self):
        time.sleep(0.02)


def _holds(caption, letter):
    first, dash, rest = caption.partition("–")
    return letter in caption or bool(dash and first <= letter <= rest[0])
