"""The base class of a union's variants."""

from pydantic import BaseModel, ConfigDict

from .row import CONFIG


class Variant(BaseModel):
    """One shape of a union argument. Only the members that were set are sent."""

    model_config = CONFIG | ConfigDict(strict=True, extra="forbid")
