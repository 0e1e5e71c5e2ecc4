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
INSERT INTO "plasm_plans" VALUES(1,1,0,0,'"Kennel.create(animal={kind=\"cat\", name=\"Tom\", chip=\"VE9ETw==\"})"','null','{"plan_version": 1, "nodes": [{"op": "call", "at": [1, 1], "label": null, "source": null, "catalog": "shelter", "capability": "kennel_create", "key": {}, "arguments": {"animal": {"kind": "converted", "value": {"kind": "constant", "value": {"kind": "cat", "name": "Tom", "chip": "VE9ETw=="}}, "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "source": null, "nullable": true, "spread": false, "at": [1, 22]}}}], "roots": [{"node": 0, "label": null, "entity": ["shelter", "Kennel"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "number"}, "always": true}, "animal": {"path": ["animal"], "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "always": false}, "spot": {"path": ["spot"], "type": {"type": "json", "schema": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}], "items": false}, "name": "spot"}, "always": false}, "family": {"path": ["family"], "type": {"type": "json", "schema": {"$ref": "#/schemas/family"}, "name": "family"}, "always": false}, "remarks": {"path": ["remarks"], "type": {"type": "json", "schema": null, "name": "anything"}, "always": false}}, "projected": false, "cardinality": "optional", "page_size": null}]}','{"shelter": "263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078"}','{"shelter": "http://127.0.0.1:9"}','"write 01 create Kennel.create(animal={\"kind\": \"cat\", \"name\": \"Tom\", \"chip\": \"...)\n          POST http://127.0.0.1:9/kennels\n          {\"animal\":{\"kind\":\"cat\",\"name\":\"Tom\",\"chip\":\"VE9ETw==\"}}"','waiting','null',1,1.79870149524437379835e+09);
INSERT INTO "plasm_plans" VALUES(2,1,1,0,'"ids = [{n: 1}, {n: 2}]\nids => Kennel.create(animal={kind=\"cat\", name=\"c${_.n}\", chip=\"VE9ETw==\"})"','null','{"plan_version": 1, "nodes": [{"op": "data", "at": [1, 7], "label": "ids", "source": null, "value": {"kind": "constant", "value": [{"n": 1}, {"n": 2}]}}, {"op": "call", "at": [2, 8], "label": null, "source": 0, "catalog": "shelter", "capability": "kennel_create", "key": {}, "arguments": {"animal": {"kind": "converted", "value": {"kind": "object", "members": {"kind": {"kind": "constant", "value": "cat"}, "name": {"kind": "text", "pieces": [{"kind": "constant", "value": "c"}, {"kind": "cell", "node": null, "path": ["n"], "columns": [], "at": [2, 49]}]}, "chip": {"kind": "constant", "value": "VE9ETw=="}}, "base": null}, "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "source": null, "nullable": true, "spread": false, "at": [2, 29]}}}], "roots": [{"node": 1, "label": null, "entity": ["shelter", "Kennel"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "number"}, "always": true}, "animal": {"path": ["animal"], "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "always": false}, "spot": {"path": ["spot"], "type": {"type": "json", "schema": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}], "items": false}, "name": "spot"}, "always": false}, "family": {"path": ["family"], "type": {"type": "json", "schema": {"$ref": "#/schemas/family"}, "name": "family"}, "always": false}, "remarks": {"path": ["remarks"], "type": {"type": "json", "schema": null, "name": "anything"}, "always": false}}, "projected": false, "cardinality": "many", "page_size": null}]}','{"shelter": "263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078"}','{"shelter": "http://127.0.0.1:9"}','"warn: one write per row of ids\n      01 ids data [{\"n\": 1}, {\"n\": 2}]\n          [{\"n\": 1}, {\"n\": 2}]\nwrite 02     for_each Kennel.create(animal={kind=\"cat\", name=\"c${_.n}\", chip=\"VE9ETw==\"}) \u2190 ids\n          POST http://127.0.0.1:9/kennels\n          {\"animal\":{\"kind\":\"cat\",\"name\":\"c1\",\"chip\":\"VE9ETw==\"}}\n          POST http://127.0.0.1:9/kennels\n          {\"animal\":{\"kind\":\"cat\",\"name\":\"c2\",\"chip\":\"VE9ETw==\"}}"','waiting','null',1,1.7987014952899446487e+09);
INSERT INTO "plasm_plans" VALUES(3,1,2,0,'"k = Kennel(1)\nk => Kennel.create(animal=_.animal)"','null','{"plan_version": 1, "nodes": [{"op": "call", "at": [1, 5], "label": "k", "source": null, "catalog": "shelter", "capability": "kennel_get", "key": {"id": {"kind": "constant", "value": 1}}, "arguments": {}}, {"op": "call", "at": [2, 6], "label": null, "source": 0, "catalog": "shelter", "capability": "kennel_create", "key": {}, "arguments": {"animal": {"kind": "converted", "value": {"kind": "cell", "node": null, "path": ["animal"], "columns": [], "at": [2, 27]}, "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "source": null, "nullable": true, "spread": false, "at": [2, 27]}}}], "roots": [{"node": 1, "label": null, "entity": ["shelter", "Kennel"], "columns": {"id": {"path": ["id"], "type": {"type": "integer", "name": "number"}, "always": true}, "animal": {"path": ["animal"], "type": {"type": "json", "schema": {"$ref": "#/schemas/Animal"}, "name": "animal"}, "always": false}, "spot": {"path": ["spot"], "type": {"type": "json", "schema": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}], "items": false}, "name": "spot"}, "always": false}, "family": {"path": ["family"], "type": {"type": "json", "schema": {"$ref": "#/schemas/family"}, "name": "family"}, "always": false}, "remarks": {"path": ["remarks"], "type": {"type": "json", "schema": null, "name": "anything"}, "always": false}}, "projected": false, "cardinality": "optional", "page_size": null}]}','{"shelter": "263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078"}','{"shelter": "http://127.0.0.1:9"}','"      01 k get Kennel(1)\n          id = 1\nwrite 02   for_each Kennel.create(animal=_.animal) \u2190 k\n          POST http://127.0.0.1:9/kennels (once for each row; filled in as it runs)\n          animal = <animal of each row>"','waiting','null',1,1.79870149530768537525e+09);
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
INSERT INTO "plasm_sessions" VALUES(1,1,'52ba2421-80c2-5577-aaf7-4d1ce76e60aa','"admit"','[["shelter", "Kennel"]]','{"shelter": "263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078"}','["v1\tunion \u00b7 {by=\"card\"} | {by=\"cash\"}", "{by=\"card\",p4=$}\tvariant of v1 \u00b7 card", "{by=\"cash\"}\tvariant of v1 \u00b7 cash \u00b7 optional params: p10", "v2\tjson", "v3\tjson", "v4\tjson", "v5\tjson \u00b7 {name?=str,young?=array}", "v6\tjson \u00b7 [str] \u00b7 max_length 2", "v7\tint", "v8\tjson \u00b7 [json]", "v9\tstr", "p1\tv1 \u00b7 payment", "p2\tv2 \u00b7 animal", "p3\tv3 \u00b7 remarks", "p4\tv4 \u00b7 holder", "p5\tv5 \u00b7 family", "p6\tv6 \u00b7 notes", "p7\tv7 \u00b7 id", "p8\tv8 \u00b7 spot", "p9\tv9 \u00b7 never_sent", "p10\tv9 \u00b7 till", "e1($).m2(..)[p7,p2,p8,p5,p3]\treturns e1 \u00b7 projection \u00b7 shelter:Kennel \u00b7 key: p7", "e1.m1(p2=$,..)\treturns e1 \u00b7 create \u00b7 optional params: p6,p1", "e1($).m2(..)\treturns e1 \u00b7 get \u00b7 optional params: p9"]','[{"entities": [["shelter", "Kennel"]], "tsv": "v1\tunion \u00b7 {by=\"card\"} | {by=\"cash\"}\n{by=\"card\",p4=$}\tvariant of v1 \u00b7 card\n{by=\"cash\"}\tvariant of v1 \u00b7 cash \u00b7 optional params: p10\nv2\tjson\nv3\tjson\nv4\tjson\nv5\tjson \u00b7 {name?=str,young?=array}\nv6\tjson \u00b7 [str] \u00b7 max_length 2\nv7\tint\nv8\tjson \u00b7 [json]\nv9\tstr\np1\tv1 \u00b7 payment\np2\tv2 \u00b7 animal\np3\tv3 \u00b7 remarks\np4\tv4 \u00b7 holder\np5\tv5 \u00b7 family\np6\tv6 \u00b7 notes\np7\tv7 \u00b7 id\np8\tv8 \u00b7 spot\np9\tv9 \u00b7 never_sent\np10\tv9 \u00b7 till\ne1($).m2(..)[p7,p2,p8,p5,p3]\treturns e1 \u00b7 projection \u00b7 shelter:Kennel \u00b7 key: p7\ne1.m1(p2=$,..)\treturns e1 \u00b7 create \u00b7 optional params: p6,p1\ne1($).m2(..)\treturns e1 \u00b7 get \u00b7 optional params: p9", "at": "2026-12-31T07:18:15.233151+00:00"}]',3,1,1.79870149531024980547e+09);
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
INSERT INTO "plasm_symbols" VALUES(1,'e1','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"e\",\"Kennel\"]"',0);
INSERT INTO "plasm_symbols" VALUES(1,'m1','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"m\",\"Kennel\",\"create\",\"kennel_create\"]"',1);
INSERT INTO "plasm_symbols" VALUES(1,'m2','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"m\",\"Kennel\",\"get\",\"kennel_get\"]"',2);
INSERT INTO "plasm_symbols" VALUES(1,'v1','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"\",\"c68a7cf49c8b2839\"]"',3);
INSERT INTO "plasm_symbols" VALUES(1,'v2','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"animal\",\"\"]"',4);
INSERT INTO "plasm_symbols" VALUES(1,'v3','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"anything\",\"\"]"',5);
INSERT INTO "plasm_symbols" VALUES(1,'v4','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"contact\",\"\"]"',6);
INSERT INTO "plasm_symbols" VALUES(1,'v5','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"family\",\"\"]"',7);
INSERT INTO "plasm_symbols" VALUES(1,'v6','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"notes\",\"\"]"',8);
INSERT INTO "plasm_symbols" VALUES(1,'v7','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"number\",\"\"]"',9);
INSERT INTO "plasm_symbols" VALUES(1,'v8','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"spot\",\"\"]"',10);
INSERT INTO "plasm_symbols" VALUES(1,'v9','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"v\",\"text\",\"\"]"',11);
INSERT INTO "plasm_symbols" VALUES(1,'p1','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"\",\"c68a7cf49c8b2839\",\"payment\"]"',12);
INSERT INTO "plasm_symbols" VALUES(1,'p2','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"animal\",\"\",\"animal\"]"',13);
INSERT INTO "plasm_symbols" VALUES(1,'p3','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"anything\",\"\",\"remarks\"]"',14);
INSERT INTO "plasm_symbols" VALUES(1,'p4','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"contact\",\"\",\"holder\"]"',15);
INSERT INTO "plasm_symbols" VALUES(1,'p5','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"family\",\"\",\"family\"]"',16);
INSERT INTO "plasm_symbols" VALUES(1,'p6','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"notes\",\"\",\"notes\"]"',17);
INSERT INTO "plasm_symbols" VALUES(1,'p7','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"number\",\"\",\"id\"]"',18);
INSERT INTO "plasm_symbols" VALUES(1,'p8','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"spot\",\"\",\"spot\"]"',19);
INSERT INTO "plasm_symbols" VALUES(1,'p9','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"text\",\"\",\"never_sent\"]"',20);
INSERT INTO "plasm_symbols" VALUES(1,'p10','"shelter"','263ce25609b7696699b57cb544bea955914fc9bbd1eeee14a27475126cfc0078','"[\"p\",\"text\",\"\",\"till\"]"',21);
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
CREATE INDEX ix_plasm_sessions_updated_at ON plasm_sessions (updated_at);
CREATE INDEX ix_plasm_runs_archived_at ON plasm_runs (archived_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('plasm_sessions',1);
INSERT INTO "sqlite_sequence" VALUES('plasm_plans',3);
COMMIT;
