"""Read texts as a speech benchmark does, and count the edits between two of them."""

import jiwer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand_engine.data.arrays import Floats, Mask, Numbers
from evenhand_engine.data.cells import Column, blanked, texts
from evenhand_engine.data.table import Table

# These are jiwer's RemoveKaldiNonWords and RemovePunctuation, which Arrow applies to a whole column at once.
_TAG, _PUNCTUATION = r"[<\[][^>\]]*[>\]]", r"\p{P}"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{8}"
# jiwer keeps every alignment of a call.
_TEXTS_A_CALL = 2_000


def read_words(table: Table, column: Column) -> tuple[Numbers, Mask, Mask]:
    """Give each cell's words, with single spaces between them. Also mark the blank cells, and the `unknown` ones."""
    cells = texts(column)
    blank = cells.is_null().to_numpy(zero_copy_only=False)
    unknown = np.zeros_like(blank)
    if table.spec.unknown:
        unknown = texts(blanked(column, table.spec.unknown)).is_null().to_numpy(zero_copy_only=False) & ~blank
    text = pc.replace_substring_regex(pc.utf8_normalize(cells.fill_null(""), "NFC"), _TAG, " ")
    text = pc.replace_substring_regex(pc.utf8_lower(text), _PUNCTUATION, "")
    return np.array([" ".join(each.split()) for each in text.to_pylist()], object), blank, unknown


def count_unspaced(words: Numbers) -> int:
    """Count the texts that have a long run of a script which is written without spaces."""
    return int(pc.sum(pc.match_substring_regex(pa.array(words, pa.large_string()), _UNSPACED)).as_py() or 0)


def count_edits(references: Numbers, transcripts: Numbers) -> Floats:
    """Give rows × 2: the edits of words, and of characters."""
    edits = np.zeros((len(references), 2))
    differing = np.flatnonzero(references != transcripts)
    for start in range(0, len(differing), _TEXTS_A_CALL):
        rows = differing[start : start + _TEXTS_A_CALL]
        both = references[rows].tolist(), transcripts[rows].tolist()
        aligned = jiwer.process_words(*both).alignments, jiwer.process_characters(*both).alignments
        for column, alignments in enumerate(aligned):
            edits[rows, column] = [sum(map(_edits_in, chunks)) for chunks in alignments]
    return edits


def _edits_in(chunk: jiwer.AlignmentChunk) -> int:
    longer: int = max(chunk.ref_end_idx - chunk.ref_start_idx, chunk.hyp_end_idx - chunk.hyp_start_idx)
    return 0 if chunk.type == "equal" else longer
