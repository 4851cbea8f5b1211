"""The errors that reach a caller. Each message names the cause and the cure."""


class ModelError(RuntimeError):
    """The endpoint stayed unusable. The thread can be resumed with `invoke(None, config)`."""


class SettingsError(ValueError):
    """A setting, flag or input cannot be used. The command line exits with 2."""
