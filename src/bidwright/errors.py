"""The errors that Bidwright raises. Each message names the place and the mend, so the command prints it as it is."""


class BidwrightError(Exception):
    """The base of every error that a user can mend."""


class DataError(BidwrightError, ValueError):
    """A table or log can't be read, or holds too little for the job."""


class SettingsError(BidwrightError, ValueError):
    """An option is out of range, or contradicts another."""


class ModelError(BidwrightError, ValueError):
    """A model file is damaged, or a model doesn't fit the log that it was given."""


class BidderError(BidwrightError, ValueError):
    """A bidder broke the protocol."""


class OutputError(BidwrightError):
    """A file can't be written."""
