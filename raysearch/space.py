"""Search ranges, as recipes declare them, users write them and run folders store them."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, FiniteFloat, Tag, model_validator


class Range(BaseModel):
    """Both ends are included. It holds whole numbers if the hyperparameter does."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    low: FiniteFloat
    high: FiniteFloat
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must lie above zero")
        return self


def uniform(low: float, high: float) -> Range:
    return Range(low=low, high=high)


def log_uniform(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


Scalar = bool | int | float | str | None
Domain = Annotated[
    Annotated[Range, Tag("range")] | Annotated[list[Scalar], Field(min_length=1), Tag("choices")],
    Discriminator(lambda domain: "choices" if isinstance(domain, list) else "range"),
]
Config = dict[str, Any]
