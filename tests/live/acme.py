"""The organization `acme` on a real Gitea: its data, and by plain REST the truth about it.

There are 4 repositories, 150 issues, 3 pull requests and a few files. The data is
model-written and seeded; only its dates move, with the day on which it is made.
"""

import base64
import random
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import httpx2

USERS = ["alice", "bob", "carol", "dave"]
ISSUE_COUNTS = {"api": 75, "web": 40, "cli": 25, "docs": 10}
LABELS = ["bug", "feature", "question", "needs-triage", "triaged", "p1", "stale"]
AREAS = [
    "login",
    "search",
    "export",
    "billing",
    "upload",
    "cache",
    "webhook",
    "dashboard",
]
FAULTS = [
    "crashes on empty input",
    "is slow",
    "needs docs",
    "returns wrong total",
    "should support CSV",
    "leaks memory",
]
BODIES = [
    "Seen in production.",
    "Fails with ECONNRESET after a minute.",
    "Customer reported this twice.",
    "The log says econnreset, then nothing.",
    "Steps:\n1. open it\n2. click save",
    "",
    "Nice to have.",
    "Started after the last deploy.",
]
REMARKS = ["Looking.", "Can reproduce.", "+1", "Any news?"]
PULLS = [
    ("Add rate limits", "alice", True),
    ("Fix export totals", "bob", True),
    ("Try new cache", "carol", False),
]
CONFIG = "[server]\nport = 8080\ntimeout = 30\n\n[db]\npool = 5\n# café\n"
CONFIG_PATH = "/repos/acme/api/contents/config/app.ini"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def assignees(issue):
    return [user["login"] for user in issue["assignees"] or []]


def labels(issue):
    return {label["name"] for label in issue["labels"]}


def days_overdue(issue):
    today = datetime.now(UTC).date()
    return (today - date.fromisoformat((issue["due_date"] or str(today))[:10])).days


class Acme:
    """An administrator's plain REST access to the server."""

    def __init__(self, api_url, token):
        self.http = httpx2.Client(
            base_url=api_url,
            headers={"Authorization": f"token {token}"},
            trust_env=False,
            timeout=60,
        )

    def send(self, method, path, body=None, user=None, **params):
        headers = {"Sudo": user} if user else {}
        reply = self.http.request(
            method, path, json=body, params=params, headers=headers
        )
        reply.raise_for_status()
        return reply.json() if reply.text else None

    def get(self, path, **params):
        return self.send("GET", path, **params)

    def post(self, path, user=None, **body):
        return self.send("POST", path, body, user)

    def pages(self, path, **params):
        rows = []
        while True:
            page = self.get(path, page=len(rows) // 50 + 1, limit=50, **params)
            rows += page
            if len(page) < 50:
                return rows

    def issues(self, repo, state="open"):
        return self.pages(f"/repos/acme/{repo}/issues", state=state, type="issues")

    # The data

    def fill(self):
        for user in USERS:
            self.post(
                "/admin/users",
                username=user,
                email=f"{user}@example.test",
                password="Pw-123456789x",
                must_change_password=False,
            )
        self.post("/orgs", username="acme", full_name="Acme")
        [owners] = self.get("/orgs/acme/teams")
        for user in USERS:
            self.send("PUT", f"/teams/{owners['id']}/members/{user}")
        chance = random.Random(7)
        for repo, count in ISSUE_COUNTS.items():
            self._add_repository(repo, count, chance)
        self.post(CONFIG_PATH, content=encoded(CONFIG), message="config")
        for n, pull in enumerate(PULLS):
            self._add_pull(f"b{n}", *pull)

    def _add_repository(self, repo, count, chance):
        noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)

        def day(offset):
            return (noon + timedelta(offset)).isoformat()

        self.post("/orgs/acme/repos", name=repo, auto_init=True, default_branch="main")
        at, label = f"/repos/acme/{repo}", {}
        for name in LABELS:
            color = f"#{chance.randrange(1 << 24):06x}"
            label[name] = self.post(f"{at}/labels", name=name, color=color)["id"]
        milestones = [
            self.post(f"{at}/milestones", title=title, due_on=day(offset))["id"]
            for title, offset in [("v1.1", 14), ("v2.0", 90)]
        ]
        for _ in range(count):
            names = [chance.choice(["bug", "bug", "feature", "question"])]
            extras = [("needs-triage", 0.25), ("p1", 0.2)]
            names += [name for name, share in extras if chance.random() < share]
            people = chance.sample(USERS, chance.choices([0, 1, 2], [3, 6, 1])[0])
            issue = {
                "title": f"{chance.choice(AREAS).title()} {chance.choice(FAULTS)}",
                "body": chance.choice(BODIES),
                "labels": [label[name] for name in names],
                "assignees": people,
                "closed": chance.random() < 0.25,
            }
            if chance.random() < 0.6:
                issue["milestone"] = chance.choice(milestones)
            if chance.random() < 0.5:
                issue["due_date"] = day(chance.randint(-90, 40))
            number = self.post(f"{at}/issues", chance.choice(USERS), **issue)["number"]
            for _ in range(chance.choice([0, 0, 1, 1, 2, 3])):
                body, author = chance.choice(REMARKS), chance.choice(USERS)
                self.post(f"{at}/issues/{number}/comments", author, body=body)
        self.post(f"{at}/releases", tag_name="v1.0.0", target_commitish="main")

    def _add_pull(self, branch, title, author, merged):
        at = "/repos/acme/api"
        self.post(
            f"{at}/contents/src/{branch}.py", content=encoded(title), new_branch=branch
        )
        pull = self.post(f"{at}/pulls", author, title=title, head=branch, base="main")
        if merged:
            # Gitea answers 405 until it has checked for conflicts.
            path, deadline = f"{at}/pulls/{pull['number']}/merge", time.monotonic() + 60
            while (reply := self.http.post(path, json={"Do": "merge"})).is_error:
                assert time.monotonic() < deadline, reply.text
                time.sleep(0.2)

    # The answers to the tasks that read

    def summary(self, number):
        issue = self.get(f"/repos/acme/api/issues/{number}")
        return [(issue["title"], issue["state"], assignees(issue))]

    def open_counts(self):
        return [(repo, len(self.issues(repo))) for repo in ISSUE_COUNTS]

    def bug_count(self):
        return [(sum("bug" in labels(each) for each in self.issues("api", "all")),)]

    def workloads(self):
        issues = [each for repo in ISSUE_COUNTS for each in self.issues(repo)]
        return Counter(who for each in issues for who in assignees(each)).most_common()

    def shared_titles(self):
        web = self.issues("web")
        return [
            (each["title"], each["number"], twins)
            for each in self.issues("api")
            if (twins := [w["number"] for w in web if w["title"] == each["title"]])
        ]

    def unanswered(self):
        said = {
            (int(comment["issue_url"].rsplit("/")[-1]), comment["user"]["login"])
            for comment in self.pages("/repos/acme/web/issues/comments")
        }
        return [
            (each["number"],)
            for each in self.issues("web")
            if assignees(each)
            and not any((each["number"], who) in said for who in assignees(each))
        ]

    def mentions(self):
        return [
            (
                repo,
                sum(
                    "econnreset" in e["body"].lower() for e in self.issues(repo, "all")
                ),
            )
            for repo in ISSUE_COUNTS
        ]

    def overdue(self, repo="api"):
        """The number and days overdue of each open issue that is over 30, worst first."""
        late = [(each["number"], days_overdue(each)) for each in self.issues(repo)]
        return sorted((row for row in late if row[1] > 30), key=lambda row: -row[1])

    def progress(self):
        closed = {}
        for each in self.issues("api", "all"):
            if each["milestone"]:
                title = each["milestone"]["title"]
                closed.setdefault(title, []).append(each["state"] == "closed")
        return [(k, round(100 * sum(v) / len(v), 1)) for k, v in closed.items()]

    # What the tasks that write change

    def config(self):
        return base64.b64decode(self.get(CONFIG_PATH)["content"]).decode()

    def label_sets(self):
        return {e["number"]: labels(e) for e in self.issues("web", "all")}

    def label_sets_once_triaged(self):
        wanted = self.label_sets()
        for each in self.issues("web"):
            if "needs-triage" in labels(each):
                wanted[each["number"]] = labels(each) - {"needs-triage"} | {"triaged"}
        return wanted

    def threads(self):
        """The state and the comments of each issue of acme/cli."""
        found = {e["number"]: (e["state"], []) for e in self.issues("cli", "all")}
        for comment in self.pages("/repos/acme/cli/issues/comments"):
            found[int(comment["issue_url"].rsplit("/")[-1])][1].append(comment["body"])
        return found

    def threads_once_closed(self):
        wanted = self.threads()
        for each in self.issues("cli"):
            if days_overdue(each) > 30:
                n, author, due = each["number"], each["user"]["login"], each["due_date"]
                notice = f"@{author} closing #{n}: it was due on {due[:10]}."
                wanted[n] = "closed", [*wanted[n][1], notice]
        return wanted

    def notes(self):
        body = self.get("/repos/acme/api/releases/tags/v1.1.0")["body"]
        return sorted(body.strip().split("\n"))

    def notes_of_merged_pulls(self):
        return sorted(
            f"- {pull['title']} (#{pull['number']}) by @{pull['user']['login']}"
            for pull in self.pages("/repos/acme/api/pulls", state="closed")
            if pull["merged"]
        )
