"""How any step between a photo and its features gives up."""

from models.records.codes import Rejection


class Refusal(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.rejection = Rejection(code, detail)
