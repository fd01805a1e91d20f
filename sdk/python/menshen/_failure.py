"""Why the host gave no result."""


class Failure(Exception):
    """A host call was refused or went wrong. Each kind known today has a subclass."""

    def __init__(self, kind: str, message: str, hint: str | None = None) -> None:
        super().__init__(f"{message} ({hint})" if hint else message)
        self.kind = kind
        self.message = message
        self.hint = hint


class Denied(Failure):
    """No grant covers the call. `hint` says what the operator can change."""


class Unavailable(Failure):
    """This host does not offer the operation, or not right now."""


class Invalid(Failure):
    """The arguments make no sense."""


class Limit(Failure):
    """The call would go over a size, rate or time limit."""


class Failed(Failure):
    """The call was allowed, and went wrong: a missing file, say."""


BY_KIND: dict[str, type[Failure]] = {
    "denied": Denied,
    "unavailable": Unavailable,
    "invalid": Invalid,
    "limit": Limit,
    "failed": Failed,
}
