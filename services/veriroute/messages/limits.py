"""The most that veriroute takes. Input past a limit is refused, and the refusal names the limit."""

MAX_DOCUMENT_CHARACTERS = 5_000_000
# Room for the longest document with every character written as `\uXXXX`.
MAX_LINE_BYTES = 32 << 20
MAX_NESTING = 100
# Arrays and objects on one line. Each costs far more in memory than its two bytes in the file.
MAX_CONTAINERS = 1_000_000

MAX_ID_CHARACTERS = 512
MAX_NAME_CHARACTERS = 256  # a system, agent, person, attribute or category
MAX_TITLE_CHARACTERS = 2_000
MAX_VALUE_CHARACTERS = 20_000

# Per document: distinct extractions, and the JSON size of all its reports, gold and verdicts.
MAX_CANDIDATES = 50_000
MAX_SNAPSHOT_BYTES = 24 << 20

MAX_SYSTEMS = 20_000
# A file that is one JSON value, as in SHINRA 2018, has to be read whole.
MAX_WHOLE_FILE_CHARACTERS = 500_000_000
# On Kafka, before compression. A topic's own limit applies after it.
MAX_MESSAGE_BYTES = 64 << 20

# An extracted object. Each of its values also counts as a candidate.
MAX_OBJECT_DEPTH = 20
MAX_LIST_ITEMS = 10_000

# A file that is read whole: a JSON array or document, Parquet, a workbook, or brat.
MAX_WHOLE_BYTES = 256 << 20  # on disk, and for all but Parquet once unpacked too
MAX_WHOLE_CELLS = 20_000_000
MAX_UNPACKED_BYTES = 1 << 30  # with each repeat of a shared string counted
