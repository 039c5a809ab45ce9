"""A document laid out for a person: its fields, its tables, and the questions outside both."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, groupby

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz.distance import Indel

from veriroute.assigner.tables import Assignment
from veriroute.core.answers.lines import lines_of
from veriroute.core.arrays import Flags
from veriroute.core.belief.belief import Belief
from veriroute.core.belief.links import Links
from veriroute.core.candidates.layout import ordered_keys
from veriroute.core.candidates.passage import passage_around
from veriroute.core.documents.decisions import in_doubt
from veriroute.core.training.bundle import Bundle
from veriroute.ingest.tables import known_attributes
from veriroute.messages.candidates import Candidate
from veriroute.messages.identity import attribute_name, digest
from veriroute.messages.paths import names_of
from veriroute.messages.values import Box, JsonPath
from veriroute.resolver.tables import Case
from veriroute.runtime.home import Home

# A deployment with more attributes has several kinds of document, and most belong to the others.
_ATTRIBUTES_OF_ONE_KIND = 50
_NEAR = 0.7  # the similarity from which two options are hard to tell apart

_Place = tuple[str, str | None, str | None]  # an attribute, of a subject or in an item


class Spot(Struct, kw_only=True):
    """One fact, by its `id`, and where it was found in the text and on the original."""

    id: str
    start: int | None
    end: int | None
    page: int | None
    box: Box | None


class Value(Struct, kw_only=True):
    """Every second of the `parts` of `value` is where a near-equal option differs from it.

    A text that was read by OCR may lack a true value, so there every value counts as `in_text`.
    """

    attribute: str
    value: str
    parts: list[str]
    in_text: bool
    spots: list[Spot]


class Cell(Struct, kw_only=True):
    """A place for a value, or for several unless it is `single`.

    It is `whole` if its `options` are all that the place has. The facts in `chosen` are filled in,
    and `tasks` ask about it. An operator is told if it is `in_doubt`. Values that are typed into a
    cell of `spans` have offsets. With two spellings that are `alike`, a task also asks whether they
    are the same in every document.
    """

    id: str
    attribute: str
    description: str
    subject: str | None
    item: str | None
    single: bool
    whole: bool
    spans: bool
    locked: bool
    options: list[Value]
    chosen: list[str]
    tasks: list[str]
    alike: list[str]
    in_doubt: bool


class Row(Struct, kw_only=True):
    """A line that is not `kept` is left out of the document."""

    item: str
    kept: bool


class FormTable(Struct, kw_only=True):
    """A list of objects. `holder` is the line that it is inside, if any."""

    id: str
    path: JsonPath
    holder: str | None
    columns: list[str]
    rows: list[Row]


class Form(Struct, kw_only=True):
    """`order` has the ids of the tables, and of the `cells` outside them, in the systems' order.

    `questions` are the tasks on spans and triples, which have no place in a form. A value of any of
    the `attributes` may be added. A `blind` form shows what the systems say and nothing of gold or
    of answers. `rulings` counts those that an operator has seen with it.
    """

    doc_id: str
    revision: str
    title: str
    text: str
    cells: list[Cell]
    tables: list[FormTable]
    order: list[str]
    questions: list[Cell]
    attributes: list[str]
    blind: bool
    rulings: int


def form_of(home: Home, case: Case, tasks: Sequence[Assignment] = ()) -> Form:
    """For the agent that holds the `tasks` or, with none, for an operator."""
    return _Layout(home, case, tasks).form()


def addable_attributes(home: Home, case: Case, agent: str | None) -> list[str]:
    """A missed value may be the document's first of its attribute. Items' cells are left out."""
    tally, settings = case.scored.tally, home.settings
    contract = settings.contract(tally.category)
    names = {one.attribute for one in tally.candidates if one.systems}
    names.update(tally.usually_filled, contract.attributes if contract else ())
    known = {*known_attributes(home.view), *settings.attributes}
    names.update(known if len(known) <= _ATTRIBUTES_OF_ONE_KIND else ())
    lists = tuple(f"{names_of(item.path)}." for item in tally.items.values())
    own = settings.agents[agent] if agent else None
    return sorted(
        name
        for name in names
        if not name.startswith(lists) and (own is None or own.handles(tally.category, name))
    )


def count_rulings(case: Case) -> int:
    return sum(answer.source == "ruling" for answer in case.answers)


class _Layout:
    def __init__(self, home: Home, case: Case, tasks: Sequence[Assignment]) -> None:
        self._home, self._case, self._tasks = home, case, tasks
        self._agent = tasks[0].agent if tasks else None
        scored, settings = case.scored, home.settings
        self._tally = tally = scored.tally
        self._text = home.texts.read(tally.revision) or ""
        # A second opinion is worth little from someone who has seen the first.
        self._blind = any(t.agent not in settings.trusted or t.not_for or t.again for t in tasks)
        accepted = case.accepted
        if self._blind:
            unlabelled = replace(scored, tally=replace(tally, gold=None, rejected=[]))
            accepted = Belief(unlabelled, [], Links(), settings).accepted.tolist()
        self._asking = {one: task.id for task in tasks for one in task.candidates}
        self._shown = {
            one.id: one
            for one in tally.candidates
            if one.systems or one.id in self._asking or not self._blind
        }
        ids = [one.id for one in tally.candidates]
        self._accepted = {one for one, taken in zip(ids, accepted, strict=True) if taken}
        self._doubted = set() if tasks else set(compress(ids, _in_doubt(home, case)))
        self._priors = dict(zip(ids, scored.priors, strict=True))
        self._lines = lines_of(tally, scored.priors)
        self._places: dict[_Place, list[Candidate]] = defaultdict(list)
        for one in self._shown.values():
            if one.item or one.path or (one.field is not None and one.start is None) or not tasks:
                self._places[one.attribute, one.subject, one.item].append(one)
        self._kept = {item for (*_, item), own in self._places.items() if self._chosen(own)}

    def form(self) -> Form:
        tables = list(self._tables())
        paths = {place: own[0].path for place, own in self._places.items() if not place[2]}
        paths |= {(names_of(path), None, None): path for path in self._empty_fields(tables)}
        fields = [(self._cell(place), path or place[:1]) for place, path in paths.items()]
        parts = [(cell.subject or "", self._rank(path), cell.id) for cell, path in fields]
        parts += [("", self._rank(table.path), table.id) for table in tables]
        cells = [cell for cell, _ in fields]
        for table in tables:
            cells += [self._cell((c, None, row.item)) for row in table.rows for c in table.columns]
        placed = {task for cell in cells for task in cell.tasks}
        loose = sorted((t for t in self._tasks if t.id not in placed), key=lambda t: t.place)
        return Form(
            doc_id=self._tally.doc_id,
            revision=self._tally.revision,
            title=self._tally.title,
            text=self._text,
            cells=cells,
            tables=tables,
            order=[part for *_, part in sorted(parts)],
            questions=list(filter(None, map(self._question, loose))),
            attributes=addable_attributes(self._home, self._case, self._agent),
            blind=self._blind,
            rulings=0 if self._tasks else count_rulings(self._case),
        )

    def _tables(self) -> Iterator[FormTable]:
        tally = self._tally
        listed = {item for *_, item in self._places}
        items = {one.path: key for key, one in tally.items.items() if key in listed}
        columns: dict[JsonPath, dict[str, JsonPath]] = defaultdict(dict)
        for path in (*(own[0].path for own in self._places.values()), *tally.blanks):
            if line := _innermost(path, items):
                columns[line[:-1]].setdefault(names_of(path), path)
        # A list that every system left empty has the columns of other documents' lists.
        known = known_attributes(self._home.view) if tally.blanks else {}
        names = {one.attribute for one in self._shown.values()}
        for path in (path for path in tally.blanks if path[1:] == (0,)):
            if not any(name.startswith(f"{path[0]}.") for name in names):
                for name in (name for name in known if name.rpartition(".")[0] == path[0]):
                    columns[path[:1]][name] = (*path, name.rpartition(".")[2])
        for path, own in columns.items():
            lines = sorted((line for line in items if line[:-1] == path), key=lambda p: p[-1])
            yield FormTable(
                id=digest(*path),
                path=path,
                holder=items.get(_innermost(path, items)),
                columns=sorted(own, key=lambda name: self._rank(_in_first_line(own[name], path))),
                rows=[Row(item=items[line], kept=items[line] in self._kept) for line in lines],
            )

    def _empty_fields(self, tables: Iterable[FormTable]) -> Iterator[JsonPath]:
        """Those that systems left empty, or that other documents fill."""
        names = {name for name, *_ in self._places}.union(*(table.columns for table in tables))
        usual = (tuple(name.split(".")) for name in self._tally.usually_filled)
        for path in (*self._tally.blanks, *usual) if self._places else ():
            name, in_a_list = names_of(path), any(isinstance(step, int) for step in path[:-1])
            taken = any(f"{other}.".startswith(f"{name}.") for other in names)
            loose = any(one.attribute == name for one in self._shown.values())
            if name and not (in_a_list or taken or loose):
                names.add(name)
                yield path

    def _rank(self, path: JsonPath) -> list[tuple[int, str]]:
        def rank(at: int, step: str | int) -> tuple[int, str]:
            if isinstance(step, int):
                return step, ""
            keys = ordered_keys(self._tally.key_order, path[:at])
            return (keys.index(step) if step in keys else len(keys)), step

        return [rank(at, step) for at, step in enumerate(path)]

    def _cell(self, place: _Place) -> Cell:
        own = self._places.get(place, [])
        cell = self._blank(digest(*place), place, own)
        cell.whole, cell.chosen = True, self._chosen(own)
        if own and cell.item and cell.item not in self._kept:
            # A line that is left out has its likeliest values, in case it is taken back in.
            likeliest = [max(own, key=lambda one: self._priors[one.id])]
            cell.chosen = [one.id for one in (likeliest if cell.single else own)]
        asked = (self._asking.get(one.id) for one in own)
        blank = (t.id for t in self._tasks if t.blank and _place_of(t) == place)
        cell.tasks = list(dict.fromkeys([*filter(None, asked), *blank]))
        cell.alike = self._alike(t for t in self._tasks if t.id in cell.tasks)
        return cell

    def _question(self, task: Assignment) -> Cell | None:
        """`None` if the document has lost all that the task asks about."""
        own = [self._shown[one] for one in task.candidates if one in self._shown]
        if not (own or task.blank):
            return None
        cell = self._blank(task.id, _place_of(task), own)
        cell.tasks, cell.alike = [task.id], self._alike([task])
        return cell

    def _alike(self, tasks: Iterable[Assignment]) -> list[str]:
        """Only a trusted agent can make an alias."""
        trusted = self._home.settings.trusted
        return next((task.alike for task in tasks if task.alike and task.agent in trusted), [])

    def _blank(self, cell_id: str, place: _Place, own: Sequence[Candidate]) -> Cell:
        (attribute, subject, item), settings = place, self._home.settings
        agent = settings.agents.get(self._agent or "")
        return Cell(
            id=cell_id,
            attribute=attribute,
            description=settings.attribute(attribute, self._tally.category).description,
            subject=subject,
            item=item,
            single=all(one.field is not None for one in own) and not self._is_a_list(place),
            whole=False,
            spans=any(one.start is not None for one in own),
            locked=bool(agent and not agent.handles(self._tally.category, attribute)),
            options=self._options(own),
            chosen=[],
            tasks=[],
            alike=[],
            in_doubt=any(one.id in self._doubted for one in own),
        )

    def _is_a_list(self, place: _Place) -> bool:
        """Only an empty list is in question, since the values of any other tell."""
        empty = (path for path in self._tally.blanks if path[-1:] == (0,))
        return place not in self._places and place[0] in map(names_of, empty)

    def _chosen(self, own: Iterable[Candidate]) -> list[str]:
        return [one.id for one in own if one.id in self._accepted]

    def _options(self, own: Iterable[Candidate]) -> list[Value]:
        """A value's mentions are one option. Their order tells nothing of confidence."""
        groups: dict[object, list[Candidate]] = defaultdict(list)
        for one in sorted(own, key=lambda one: self._rank(one.path)):
            groups[one.attribute, one.match_key].append(one)
        spellings = [group[0].value for group in groups.values()]
        return [
            Value(
                attribute=group[0].attribute,
                value=group[0].value,
                parts=_differences(group[0].value, spellings),
                in_text=group[0].in_text or self._tally.ocr or not self._text,
                spots=list(map(self._spot, group)),
            )
            for group in groups.values()
        ]

    def _spot(self, one: Candidate) -> Spot:
        line = self._lines.get(one.item or "")
        cells = [v for name, v in line.cells.items() if name != one.attribute] if line else []
        _, words, _, at = passage_around(one, self._text, 0, cells)
        start, end = (at, at + len(words)) if words else (None, None)
        return Spot(id=one.id, start=start, end=end, page=one.page, box=one.box)


def _in_doubt(home: Home, case: Case) -> Flags:
    links = Bundle.from_files(home.models.open_or_last_good(case.scored.model)[1]).links
    return in_doubt(Belief(case.scored, case.evidence, links, home.settings))


def _place_of(task: Assignment) -> _Place:
    shown = task.shown["1.1"]
    return attribute_name(shown.attribute), shown.subject, None


def _innermost(path: JsonPath, lines: Mapping[JsonPath, str]) -> JsonPath:
    """The path of the line that holds this one, or else the empty path."""
    return next((path[:end] for end in range(len(path) - 1, 0, -1) if path[:end] in lines), ())


def _in_first_line(path: JsonPath, table: JsonPath) -> JsonPath:
    return (*table, 0, *path[len(table) + 1 :])


def _differences(value: str, others: Iterable[str]) -> list[str]:
    """The value, cut where it begins and ceases to differ from any of the others that is near."""
    near = (other for other in others if Indel.normalized_similarity(value, other) >= _NEAR)
    edits = (edit for other in near for edit in Indel.editops(value, other))
    own = {edit.src_pos for edit in edits if edit.tag == "delete"}
    runs = groupby(range(len(value)), own.__contains__)
    return [""] * (0 in own) + ["".join(value[at] for at in run) for _, run in runs]
