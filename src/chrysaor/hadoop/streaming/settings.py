"""A Streaming job as its tasks get it, with every option already checked and parsed."""

from typing import Literal

from msgspec import Struct

type Command = tuple[str, ...]
type Codec = Literal["deflate", "gz", "bz2", "zst"]  # Also the suffix of its files.

# As a word of a command: the worker's own interpreter. No command line can hold a NUL.
PYTHON = "\0python"
CANNOT_RUN = 126  # A shell's exit status for a program that it cannot start. It is no vote.
SIGNALLED = 128  # What a shell adds to the number of the signal that ended a program.


class Fields(Struct, frozen=True):
    """A line's key ends at the `count`th separator."""

    separator: str = "\t"
    count: int = 1


class KeyPart(Struct, frozen=True):
    """One `-k` of Hadoop's key field options. Positions count from 1, and 0 is "to the end"."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    numeric: bool = False
    reverse: bool = False


class Step(Struct, frozen=True, kw_only=True):
    mapper: Command
    combiner: Command | None
    reducer: Command | Literal["aggregate", "identity"]
    reducers: int
    # For KeyValueTextInputFormat: what ends a key in the input, and what the mapper sees there.
    input_separators: tuple[str, str] | None
    map_output: Fields
    reduce_input_separator: str
    reduce_output: Fields
    output_separator: str
    key_separator: str  # Between the fields that `partition_by` and `sort_by` count.
    partition_by: tuple[KeyPart, ...] | None  # None is HashPartitioner.
    sort_by: tuple[KeyPart, ...]
    codec: Codec | None
    ignores_status: bool
    reporter_prefix: str
    variables: dict[str, str]


class Settings(Struct, frozen=True):
    steps: tuple[Step, ...]
    archives: dict[str, str]  # From the folder that each becomes to its shipped file.
