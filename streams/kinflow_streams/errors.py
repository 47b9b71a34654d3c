"""Failures that a user can act on."""


class KinflowError(Exception):
    """Its message gives the cause and the remedy, and holds no secret."""


class UnreadableFileError(KinflowError):
    pass


class InvalidTimeError(KinflowError):
    pass


class UnknownEventTypeError(KinflowError):
    pass


class UnknownFormatError(KinflowError):
    pass


class KafkaUnavailableError(KinflowError):
    pass


class RegistryUnavailableError(KinflowError):
    pass


class JetstreamUnavailableError(KinflowError):
    pass


class OffsetGapError(KinflowError):
    pass


class WriterReplacedError(KinflowError):
    pass


class DamagedJournalError(KinflowError):
    pass
