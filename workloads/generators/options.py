"""Option types that the models share. The bounds turn a slip of the finger into an error, not a full memory."""

from typing import Annotated

import msgspec

Jobs = Annotated[int, msgspec.Meta(ge=1, le=20_000_000)]
Nodes = Annotated[int, msgspec.Meta(ge=1, le=100_000_000)]
Users = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Load = Annotated[float, msgspec.Meta(ge=0.001, le=1000)]
