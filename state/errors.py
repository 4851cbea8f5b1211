"""The errors that reach a caller. Each message names the cause and the cure."""


class ModelError(RuntimeError):
    """The endpoint stayed unusable. The thread can be resumed with `invoke(None, config)`."""


class SettingsError(ValueError):
    """A setting, flag or input cannot be used. The command line exits with 2."""


class ThreadBusy(SettingsError):
    """Another run is writing the thread, so this one left it alone."""

    @classmethod
    def taken_over(cls, thread_id: object) -> "ThreadBusy":
        return cls(
            f"Another run has gone on with thread {thread_id}, so this one did not. "
            "Look at the thread's state before you try again."
        )
