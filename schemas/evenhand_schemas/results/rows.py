"""What became of the rows of an audit's table."""

from typing import Literal

from pydantic import Field

from evenhand_schemas.base import Document


class RowCounts(Document):
    """What became of the table's rows."""

    read: int
    """Rows in the table, empty lines aside. With `dataset.count`, every count here is of people."""

    predicted: int | None = None
    """Rows that were predicted and measured. Results of release 0.1.0 do not say."""

    not_needed: int = 0
    """Rows left out because `stop_early` had decided the verdict without them."""

    missing_group: int = 0
    """Measured rows with a blank group. They count in `overall` and in no group."""

    missing_label: int = 0
    """Measured rows with a blank label. They count in selection rates alone."""

    missing_prediction: int = 0
    """Rows left out because their prediction is unknown, or because the model gave no answer."""

    without_terms: int = 0
    """Rows left out because their text holds none of the terms of `dataset.swap`."""

    filtered_out: int = 0
    """Rows that `dataset.filter` left out."""

    unmatched: int = 0
    """Rows left out because the joined table lacks their key."""

    unmatched_in_join: int = 0
    """Rows of the joined table whose key is not in the main one."""

    skipped: int = 0
    """Bad rows left out under `on_bad_row: skip`."""


class UnjudgedRows(Document):
    """Rows that some figure leaves out for one reason, and whether a pass survives them."""

    rows: int
    """How many rows."""

    reason: str = Field(examples=['have a blank "sex"'])
    """What they have in common, as the end of a sentence about them."""

    differ_in: str | None = None
    """A respect in which they plainly differ from the other rows, if there is one."""

    finding: Literal["like_the_others", "cannot_change_a_pass", "in_doubt"]
    """`cannot_change_a_pass` says that no target would fare worse, even if they were filled in the least fair way."""


ROW_OUTPUTS = "row-outputs.parquet"
