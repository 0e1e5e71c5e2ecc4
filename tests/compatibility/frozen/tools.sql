BEGIN TRANSACTION;
CREATE TABLE plasm_owners (
	"key" INTEGER NOT NULL,
	name TEXT NOT NULL,
	tenant TEXT NOT NULL,
	first_plan INTEGER NOT NULL,
	first_page INTEGER NOT NULL,
	PRIMARY KEY ("key"),
	UNIQUE (name, tenant)
);
INSERT INTO "plasm_owners" VALUES(1,'"default"','"local"',0,1);
CREATE TABLE plasm_pages (
	session INTEGER NOT NULL,
	number INTEGER NOT NULL,
	state TEXT NOT NULL,
	PRIMARY KEY (session, number),
	FOREIGN KEY(session) REFERENCES plasm_sessions ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_pages" VALUES(1,1,'{"version": 1, "label": "Book", "catalogs": {"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}, "size": 3, "columns": ["id", "title", "author_id", "genre", "year", "stock"], "withheld": [], "views": [{"node": 0, "label": null, "entity": ["bookshop", "Book"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "title": {"path": ["title"], "type": {"type": "string", "semantics": "short", "name": "text"}, "always": true}, "author_id": {"path": ["author_id"], "type": {"type": "ref", "target": "Author", "scalar": "string", "parts": [], "name": "author"}, "always": true}, "genre": {"path": ["genre"], "type": {"type": "select", "choices": ["adventure", "gothic", "mystery", "romance"], "name": "genre"}, "always": true}, "year": {"path": ["year"], "type": {"type": "integer", "name": "integer"}, "always": true}, "stock": {"path": ["stock"], "type": {"type": "integer", "name": "integer"}, "always": true}}, "projected": false, "cardinality": "many", "page_size": 3}], "walk": {"nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "book_query", "key": {}, "arguments": {}, "agreements": []}], "parent": null, "position": [{"page": 2, "per_page": 5}, null], "ended": false, "used": 0, "waiting": []}, "rows": [{"id": 4, "title": "Frankenstein", "author_id": "shelley", "genre": "gothic", "year": 1818, "stock": 3}, {"id": 5, "title": "The Last Man", "author_id": "shelley", "genre": "gothic", "year": 1826, "stock": 3}], "before": 3, "home": null, "places": {"bookshop": "http://127.0.0.1:9"}}');
CREATE TABLE plasm_plans (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	session INTEGER NOT NULL,
	number INTEGER NOT NULL,
	pulse INTEGER NOT NULL,
	program TEXT NOT NULL,
	reasoning TEXT NOT NULL,
	compiled TEXT NOT NULL,
	hashes TEXT NOT NULL,
	places TEXT NOT NULL,
	review TEXT NOT NULL,
	status TEXT NOT NULL,
	outcome TEXT NOT NULL,
	writes BOOLEAN NOT NULL,
	created_at DOUBLE NOT NULL,
	UNIQUE (session, number),
	FOREIGN KEY(session) REFERENCES plasm_sessions ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_plans" VALUES(1,1,0,0,'"Book.page_size(3)"','null','{"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "book_query", "key": {}, "arguments": {}}], "roots": [{"node": 0, "label": null, "entity": ["bookshop", "Book"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "title": {"path": ["title"], "type": {"type": "string", "semantics": "short", "name": "text"}, "always": true}, "author_id": {"path": ["author_id"], "type": {"type": "ref", "target": "Author", "scalar": "string", "parts": [], "name": "author"}, "always": true}, "genre": {"path": ["genre"], "type": {"type": "select", "choices": ["adventure", "gothic", "mystery", "romance"], "name": "genre"}, "always": true}, "year": {"path": ["year"], "type": {"type": "integer", "name": "integer"}, "always": true}, "stock": {"path": ["stock"], "type": {"type": "integer", "name": "integer"}, "always": true}}, "projected": false, "cardinality": "many", "page_size": 3}]}','{"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}','{"bookshop": "http://127.0.0.1:9"}','"warn: 01 has no limit\nwarn: 01 has no projection\n      01 query Book.query()"','ready','null',0,1.7636738296793746948e+09);
INSERT INTO "plasm_plans" VALUES(2,1,1,1,'"Order.create(book_id=2, quantity=1)"','null','{"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "order_create", "key": {}, "arguments": {"book_id": {"kind": "constant", "value": 2}, "quantity": {"kind": "constant", "value": 1}}}], "roots": [{"node": 0, "label": null, "entity": ["bookshop", "Order"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "book_id": {"path": ["book_id"], "type": {"type": "ref", "target": "Book", "scalar": "integer", "parts": [], "name": "book"}, "always": false}, "quantity": {"path": ["quantity"], "type": {"type": "integer", "name": "integer"}, "always": false}, "status": {"path": ["status"], "type": {"type": "select", "choices": ["placed", "cancelled"], "name": "status"}, "always": false}, "collect_on": {"path": ["collect_on"], "type": {"type": "date", "format": "iso8601_date", "name": "day"}, "always": false}}, "projected": false, "cardinality": "optional", "page_size": null}]}','{"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}','{"bookshop": "http://127.0.0.1:9"}','"write 01 create Order.create(book_id=2, quantity=1)\n          POST http://127.0.0.1:9/orders\n          {\"book_id\":2,\"quantity\":1}"','ended','{"ok": true, "text": "run `pr0c5237b156d2e5aafd20ab76d38f19e3211037133cb496ae06c06713edc6b1e3`\n\nWrites finished: 1.\n\n## Order (1 row)\n```tsv\nid\tbook_id\tquantity\tstatus\tcollect_on\n1\t2\t1\tplaced\t\n```", "run_id": "pr0c5237b156d2e5aafd20ab76d38f19e3211037133cb496ae06c06713edc6b1e3"}',1,1.76367382971743583684e+09);
INSERT INTO "plasm_plans" VALUES(3,1,2,0,'"Order.create(book_id=1, quantity=2)"','null','{"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "order_create", "key": {}, "arguments": {"book_id": {"kind": "constant", "value": 1}, "quantity": {"kind": "constant", "value": 2}}}], "roots": [{"node": 0, "label": null, "entity": ["bookshop", "Order"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "book_id": {"path": ["book_id"], "type": {"type": "ref", "target": "Book", "scalar": "integer", "parts": [], "name": "book"}, "always": false}, "quantity": {"path": ["quantity"], "type": {"type": "integer", "name": "integer"}, "always": false}, "status": {"path": ["status"], "type": {"type": "select", "choices": ["placed", "cancelled"], "name": "status"}, "always": false}, "collect_on": {"path": ["collect_on"], "type": {"type": "date", "format": "iso8601_date", "name": "day"}, "always": false}}, "projected": false, "cardinality": "optional", "page_size": null}]}','{"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}','{"bookshop": "http://127.0.0.1:9"}','"write 01 create Order.create(book_id=1, quantity=2)\n          POST http://127.0.0.1:9/orders\n          {\"book_id\":1,\"quantity\":2}"','waiting','null',1,1.76367382974188566203e+09);
CREATE TABLE plasm_routings (
	owner INTEGER NOT NULL,
	ref TEXT NOT NULL,
	choices TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	PRIMARY KEY (owner, ref),
	FOREIGN KEY(owner) REFERENCES plasm_owners ("key") ON DELETE CASCADE
);
CREATE TABLE plasm_runs (
	id TEXT NOT NULL,
	owner INTEGER NOT NULL,
	record TEXT NOT NULL,
	archived_at DOUBLE NOT NULL,
	PRIMARY KEY (id),
	FOREIGN KEY(owner) REFERENCES plasm_owners ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_runs" VALUES('pr5c5d71896bcccbfcc7cae273d7178ebc37ffc1049cf31ae6c43726ee3e1d3f84',1,'{"version": 1, "plan_commit_ref": "pc0", "entry_id": "bookshop", "catalog_cgs_hash": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb", "catalogs": {"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}, "logical_session_ref": "l_OpyFAmXVXaSH7UysHDvUlQ", "intent": "sell", "program": "Book.page_size(3)", "comp_json": {"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "book_query", "key": {}, "arguments": {}}], "roots": [{"node": 0, "label": null, "entity": ["bookshop", "Book"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "title": {"path": ["title"], "type": {"type": "string", "semantics": "short", "name": "text"}, "always": true}, "author_id": {"path": ["author_id"], "type": {"type": "ref", "target": "Author", "scalar": "string", "parts": [], "name": "author"}, "always": true}, "genre": {"path": ["genre"], "type": {"type": "select", "choices": ["adventure", "gothic", "mystery", "romance"], "name": "genre"}, "always": true}, "year": {"path": ["year"], "type": {"type": "integer", "name": "integer"}, "always": true}, "stock": {"path": ["stock"], "type": {"type": "integer", "name": "integer"}, "always": true}}, "projected": false, "cardinality": "many", "page_size": 3}]}, "reasoning": null, "archived_at": "2026-12-25T21:23:49.710750+00:00", "run_id": "pr5c5d71896bcccbfcc7cae273d7178ebc37ffc1049cf31ae6c43726ee3e1d3f84", "ok": true, "message": "3 rows in 1 result.", "results": [{"label": "Book", "rows": [{"id": 1, "title": "Sense and Sensibility", "author_id": "austen", "genre": "romance", "year": 1811, "stock": 3}, {"id": 2, "title": "Pride and Prejudice", "author_id": "austen", "genre": "romance", "year": 1813, "stock": 3}, {"id": 3, "title": "Mansfield Park", "author_id": "austen", "genre": "romance", "year": 1814, "stock": 3}]}]}',1.76367382971077251438e+09);
INSERT INTO "plasm_runs" VALUES('pr0c5237b156d2e5aafd20ab76d38f19e3211037133cb496ae06c06713edc6b1e3',1,'{"version": 1, "plan_commit_ref": "pc1", "entry_id": "bookshop", "catalog_cgs_hash": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb", "catalogs": {"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}, "logical_session_ref": "l_OpyFAmXVXaSH7UysHDvUlQ", "intent": "sell", "program": "Order.create(book_id=2, quantity=1)", "comp_json": {"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "bookshop", "capability": "order_create", "key": {}, "arguments": {"book_id": {"kind": "constant", "value": 2}, "quantity": {"kind": "constant", "value": 1}}}], "roots": [{"node": 0, "label": null, "entity": ["bookshop", "Order"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "integer"}, "always": true}, "book_id": {"path": ["book_id"], "type": {"type": "ref", "target": "Book", "scalar": "integer", "parts": [], "name": "book"}, "always": false}, "quantity": {"path": ["quantity"], "type": {"type": "integer", "name": "integer"}, "always": false}, "status": {"path": ["status"], "type": {"type": "select", "choices": ["placed", "cancelled"], "name": "status"}, "always": false}, "collect_on": {"path": ["collect_on"], "type": {"type": "date", "format": "iso8601_date", "name": "day"}, "always": false}}, "projected": false, "cardinality": "optional", "page_size": null}]}, "reasoning": null, "archived_at": "2026-12-25T21:23:49.735677+00:00", "run_id": "pr0c5237b156d2e5aafd20ab76d38f19e3211037133cb496ae06c06713edc6b1e3", "ok": true, "message": "1 row in 1 result. Writes finished: 1.", "results": [{"label": "Order", "rows": [{"id": 1, "book_id": 2, "quantity": 1, "status": "placed", "collect_on": null}]}]}',1.76367382973570013043e+09);
CREATE TABLE plasm_sessions (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	owner INTEGER NOT NULL,
	id TEXT NOT NULL,
	intent TEXT NOT NULL,
	seeds TEXT NOT NULL,
	hashes TEXT NOT NULL,
	lines TEXT NOT NULL,
	waves TEXT NOT NULL,
	next_plan INTEGER NOT NULL,
	next_page INTEGER NOT NULL,
	updated_at DOUBLE NOT NULL,
	UNIQUE (owner, id),
	FOREIGN KEY(owner) REFERENCES plasm_owners ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_sessions" VALUES(1,1,'3a9c8502-65d5-5da4-87ed-4cac1c3bd495','"sell"','[["bookshop", "Book"], ["bookshop", "Order"]]','{"bookshop": "e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb"}','["v1\tref:Author \u00b7 str", "v4\tselect \u00b7 adventure, gothic, mystery, romance", "v5\tint", "v7\tstr", "p1\tv1 \u00b7 author_id", "p4\tv4 \u00b7 genre", "p5\tv5 \u00b7 id", "p7\tv5 \u00b7 stock \u00b7 Copies on the shelf", "p8\tv5 \u00b7 year \u00b7 When it first came out as a book", "p10\tv7 \u00b7 title", "e1[p5,p10,p1,p4,p8,p7]\treturns [e1] \u00b7 projection \u00b7 bookshop:Book \u00b7 key: p5 \u00b7 related: Author \u00b7 A title that the shop sells \u00b7 p1: Who wrote it", "e1($)\treturns e1 \u00b7 Read a book", "e1{}\treturns [e1] \u00b7 optional params: p4,p1 \u00b7 List books, oldest first", "v2\tref:Book \u00b7 int", "v3\tdate", "v6\tselect \u00b7 placed, cancelled", "p2\tv2 \u00b7 book_id", "p3\tv3 \u00b7 collect_on", "p6\tv5 \u00b7 quantity", "p9\tv6 \u00b7 status", "e2\tentity \u00b7 bookshop:Order \u00b7 key: p5 \u00b7 fields: p5,p2,p6,p9,p3 \u00b7 related: Book \u00b7 Copies of one book, set aside for collection \u00b7 p2: The book that was ordered \u00b7 p3: The day of collection, if one was agreed", "e2($).m3()\treturns e2 \u00b7 action cancel \u00b7 Cancel an order, and put its copies back on the shelf", "e2.m4(p2=$,p6=$,..)\treturns e2 \u00b7 create \u00b7 optional params: p3 \u00b7 Order a book. The shop answers 409 if it has too few copies", "r1\trelation e2 \u2192 e1 \u00b7 book_id"]','[{"entities": [["bookshop", "Book"], ["bookshop", "Order"]], "tsv": "v1\tref:Author \u00b7 str\nv4\tselect \u00b7 adventure, gothic, mystery, romance\nv5\tint\nv7\tstr\np1\tv1 \u00b7 author_id\np4\tv4 \u00b7 genre\np5\tv5 \u00b7 id\np7\tv5 \u00b7 stock \u00b7 Copies on the shelf\np8\tv5 \u00b7 year \u00b7 When it first came out as a book\np10\tv7 \u00b7 title\ne1[p5,p10,p1,p4,p8,p7]\treturns [e1] \u00b7 projection \u00b7 bookshop:Book \u00b7 key: p5 \u00b7 related: Author \u00b7 A title that the shop sells \u00b7 p1: Who wrote it\ne1($)\treturns e1 \u00b7 Read a book\ne1{}\treturns [e1] \u00b7 optional params: p4,p1 \u00b7 List books, oldest first\nv2\tref:Book \u00b7 int\nv3\tdate\nv6\tselect \u00b7 placed, cancelled\np2\tv2 \u00b7 book_id\np3\tv3 \u00b7 collect_on\np6\tv5 \u00b7 quantity\np9\tv6 \u00b7 status\ne2\tentity \u00b7 bookshop:Order \u00b7 key: p5 \u00b7 fields: p5,p2,p6,p9,p3 \u00b7 related: Book \u00b7 Copies of one book, set aside for collection \u00b7 p2: The book that was ordered \u00b7 p3: The day of collection, if one was agreed\ne2($).m3()\treturns e2 \u00b7 action cancel \u00b7 Cancel an order, and put its copies back on the shelf\ne2.m4(p2=$,p6=$,..)\treturns e2 \u00b7 create \u00b7 optional params: p3 \u00b7 Order a book. The shop answers 409 if it has too few copies\nr1\trelation e2 \u2192 e1 \u00b7 book_id", "at": "2026-12-25T21:23:49.663561+00:00"}]',3,2,1.76367382974301314347e+09);
CREATE TABLE plasm_symbols (
	owner INTEGER NOT NULL,
	name TEXT NOT NULL,
	catalog TEXT NOT NULL,
	hash TEXT NOT NULL,
	meaning TEXT NOT NULL,
	position INTEGER NOT NULL,
	PRIMARY KEY (owner, name),
	FOREIGN KEY(owner) REFERENCES plasm_owners ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_symbols" VALUES(1,'e1','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"e\",\"Book\"]"',0);
INSERT INTO "plasm_symbols" VALUES(1,'e2','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"e\",\"Order\"]"',1);
INSERT INTO "plasm_symbols" VALUES(1,'m1','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"m\",\"Book\",\"get\",\"book_get\"]"',2);
INSERT INTO "plasm_symbols" VALUES(1,'m2','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"m\",\"Book\",\"query\",\"book_query\"]"',3);
INSERT INTO "plasm_symbols" VALUES(1,'m3','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"m\",\"Order\",\"cancel\",\"order_cancel\"]"',4);
INSERT INTO "plasm_symbols" VALUES(1,'m4','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"m\",\"Order\",\"create\",\"order_create\"]"',5);
INSERT INTO "plasm_symbols" VALUES(1,'r1','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"r\",\"Order\",\"book_id\"]"',6);
INSERT INTO "plasm_symbols" VALUES(1,'v1','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"author\",\"\"]"',7);
INSERT INTO "plasm_symbols" VALUES(1,'v2','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"book\",\"\"]"',8);
INSERT INTO "plasm_symbols" VALUES(1,'v3','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"day\",\"\"]"',9);
INSERT INTO "plasm_symbols" VALUES(1,'v4','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"genre\",\"\"]"',10);
INSERT INTO "plasm_symbols" VALUES(1,'v5','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"integer\",\"\"]"',11);
INSERT INTO "plasm_symbols" VALUES(1,'v6','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"status\",\"\"]"',12);
INSERT INTO "plasm_symbols" VALUES(1,'v7','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"v\",\"text\",\"\"]"',13);
INSERT INTO "plasm_symbols" VALUES(1,'p1','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"author\",\"\",\"author_id\"]"',14);
INSERT INTO "plasm_symbols" VALUES(1,'p2','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"book\",\"\",\"book_id\"]"',15);
INSERT INTO "plasm_symbols" VALUES(1,'p3','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"day\",\"\",\"collect_on\"]"',16);
INSERT INTO "plasm_symbols" VALUES(1,'p4','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"genre\",\"\",\"genre\"]"',17);
INSERT INTO "plasm_symbols" VALUES(1,'p5','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"integer\",\"\",\"id\"]"',18);
INSERT INTO "plasm_symbols" VALUES(1,'p6','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"integer\",\"\",\"quantity\"]"',19);
INSERT INTO "plasm_symbols" VALUES(1,'p7','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"integer\",\"\",\"stock\"]"',20);
INSERT INTO "plasm_symbols" VALUES(1,'p8','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"integer\",\"\",\"year\"]"',21);
INSERT INTO "plasm_symbols" VALUES(1,'p9','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"status\",\"\",\"status\"]"',22);
INSERT INTO "plasm_symbols" VALUES(1,'p10','"bookshop"','e876c8b0e279754dafdb1f7ba5862949f88e58fa9bac7317dbc3748c3829d2bb','"[\"p\",\"text\",\"\",\"title\"]"',23);
CREATE TABLE plasm_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT plasm_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "plasm_version" VALUES('1');
CREATE TABLE plasm_writes (
	"plan" INTEGER NOT NULL,
	position INTEGER NOT NULL,
	fate TEXT NOT NULL,
	description TEXT NOT NULL,
	PRIMARY KEY ("plan", position),
	FOREIGN KEY("plan") REFERENCES plasm_plans ("key") ON DELETE CASCADE
);
INSERT INTO "plasm_writes" VALUES(2,1,'finished','"order_create() on line 1, which gave 1"');
CREATE INDEX ix_plasm_sessions_updated_at ON plasm_sessions (updated_at);
CREATE INDEX ix_plasm_runs_archived_at ON plasm_runs (archived_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('plasm_sessions',1);
INSERT INTO "sqlite_sequence" VALUES('plasm_plans',3);
COMMIT;
