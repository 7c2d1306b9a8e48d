"""The settings of the AGE paper's algorithm: its population, and the arguments of `mutGenome`."""

import inspect
from typing import Annotated, Any

from pydantic import Field, create_model

import deap_age as age
from deap_common.settings import Settings, Share, Whole

_Count = Annotated[Whole, Field(ge=0, le=100_000)]


class SizeSettings(Settings):
    size: Whole | None = Field(None, ge=2, le=100_000)


_MUTATION: dict[str, Any] = {
    name: ({float: Share, int: _Count}.get(parameter.annotation, parameter.annotation), parameter.default)
    for name, parameter in list(inspect.signature(age.mutGenome).parameters.items())[2:]
}
PaperSettings = create_model("Paper", __base__=SizeSettings, port_copies=(_Count, None), **_MUTATION)
