"""Failures of training and of models that a user can act on."""

from kinflow_streams.errors import KinflowError


class UnknownRecipeError(KinflowError):
    pass


class TooManyWorkersError(KinflowError):
    pass


class UnreadableModelError(KinflowError):
    pass


class NoVectorError(KinflowError):
    pass


class ClusterSizeError(KinflowError):
    pass
