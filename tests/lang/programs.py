"""Random programs over the museum, which all parse and of which many make sense."""

HEADS = [
    *("Work", "Work(1)", "Work($id)", "Work{medium=oil}", "Work{tags~$t, year>1}"),
    *("Work.limit(1)", "Work.create()", "Work(1).delete()", "Artist", "Artist(a)"),
    *("Room(wing=a, name=b)", "Review"),
]
COLUMNS = [
    *("id", "id", "id", "title", "year", "notes", "image", "tags", "meta", "meta.k"),
    *("bought", "scanned", "artist_id", "artist.name", "restorer.teacher", "room"),
    *("room.seats", "name", "count", "value", "content"),
]
LINKS = ["artist_id", "restorer", "room", "works", "^Work", "^Review", "^Plaque"]
LITERALS = ["1", "1.5", "'a'", "'12'", "true", "null", "$h", "[]", "[1, $g]"]
ONLY_IN_ARGUMENTS = ["oil", "today", "Artist(a)", "Room(wing=a, name=$n)", "{cm=1}"]
ARGUMENTS = [
    "title",
    "year",
    "artist_id",
    "tags",
    "meta",
    "size",
    "scanned",
    "room",
    "tour",
]


def generated(rng, count):
    for _ in range(count):
        yield _Writer(rng).program()


class _Writer:
    def __init__(self, rng):
        self.rng, self.pick, self.labels = rng, rng.choice, []

    def program(self):
        lines = []
        for label in "abc"[: self.rng.randint(1, 3)]:
            lines.append(f"{label} = {self.node()}")
            self.labels.append(label)
        return "\n".join(lines)

    def node(self):
        kind = self.rng.randrange(8)
        if kind == 0:
            return self.data()
        if kind == 1:
            return self.write()
        chain = self.pick(HEADS + self.labels * 5)
        chain += "".join(self.step() for _ in range(self.rng.randint(0, 2)))
        if kind == 2:
            return chain + " <<T\n{{ rows | map(attribute='notes') | list }}\nT"
        if kind in (3, 4):
            self.labels += ["_"] * 3
            chain += f" => {self.data() if kind == 3 else self.write()}"
            del self.labels[-3:]
        return chain

    def step(self):
        column, other = self.pick(COLUMNS), self.pick(COLUMNS)
        operator = self.pick(["=", "!=", ">", "~"])
        return self.pick(
            [
                f"[{column}, {other}]",
                f".filter{{{column}{operator}{self.value()}}}",
                f".{self.pick(LINKS)}",
                f".{self.pick(LINKS)}",
                f".sort({column})",
                f".group_by({column})",
                f".aggregate(count, m={self.pick(['sum', 'max'])}({column}))",
                *(
                    ".limit(1)",
                    ".limit($n)",
                    ".singleton()",
                    ".dedupe()",
                    ".page_size(2)",
                ),
            ]
        )

    def write(self):
        receiver = self.pick(["Work(1)", f"Work({self.value()})", *self.labels])
        return self.pick(
            [
                f"Work.create({self.pick(ARGUMENTS)}={self.value()})",
                f"{receiver}.note(k={self.value()}, input={self.pick(['$i', self.value()])})",
                f"{receiver}.treat(coats=1, tools={self.value()})",
                f"{receiver}.delete",
            ]
        )

    def value(self):
        return self.pick([self.atom(), self.atom(), self.pick(ONLY_IN_ARGUMENTS)])

    def data(self):
        first, second = self.atom(), self.atom()
        return self.pick(
            [first, f"[{first}, {second}]", f"{{id: {first}, name: {second}}}"]
        )

    def atom(self):
        if not self.labels or self.rng.random() < 0.3:
            return self.pick(LITERALS)
        path = self.pick(self.labels) + self.pick(["", f".{self.pick(COLUMNS)}"])
        return self.pick([path, path, f"'${{{path}}}'"])
