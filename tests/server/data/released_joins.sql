-- A database that the first release wrote, without its accounts. See test_upgrading.py.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	project_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	item INTEGER NOT NULL, 
	user TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	is_first BOOLEAN NOT NULL, 
	start INTEGER NOT NULL, 
	"end" INTEGER NOT NULL, 
	tokens INTEGER NOT NULL, 
	spans JSON NOT NULL, 
	breaks JSON, 
	asked JSON, 
	self_tags JSON, 
	types JSON NOT NULL, 
	saw_suggestions BOOLEAN NOT NULL, 
	seconds DOUBLE, 
	comment TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (project_id, number), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_answers_project_id_user_key UNIQUE (project_id, user, "key")
);
INSERT INTO "answers" VALUES(1,11,1,'a','6504763be24420c7ef6ab3730aaa7d2e-11','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020857238960264e+09);
INSERT INTO "answers" VALUES(1,13,2,'a','d413472b8ea65a72768cccc9db935307-13','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020861374545099e+09);
INSERT INTO "answers" VALUES(1,15,3,'a','d632ce799d847c0e20fdf16805edcb6a-15','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020864069843294e+09);
INSERT INTO "answers" VALUES(1,17,4,'a','028f13a4178955c18056f63b66816a03-17','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020867445206642e+09);
INSERT INTO "answers" VALUES(1,19,5,'a','af71c37e7c317e457795b139fc4930e0-19','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020871298480037e+09);
INSERT INTO "answers" VALUES(1,21,6,'a','61cb7c77f0e10e7ae808776a60ed1149-21','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020873857092855e+09);
INSERT INTO "answers" VALUES(1,23,7,'a','b7c3b73d511d9dcf58c8a59a020e771d-23','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020876443457601e+09);
INSERT INTO "answers" VALUES(1,25,8,'a','f6380944192e31809660c1496211600c-25','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',1,2.0,'',1.79829020879317522055e+09);
INSERT INTO "answers" VALUES(1,27,9,'a','32e58f61b92e3fa2867e25d00fdfe841-27','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020881990766524e+09);
INSERT INTO "answers" VALUES(1,28,1,'b','6504763be24420c7ef6ab3730aaa7d2e-28','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020886010193828e+09);
INSERT INTO "answers" VALUES(1,29,2,'b','d413472b8ea65a72768cccc9db935307-29','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020888727426526e+09);
INSERT INTO "answers" VALUES(1,30,3,'b','d632ce799d847c0e20fdf16805edcb6a-30','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020891361069682e+09);
INSERT INTO "answers" VALUES(1,31,4,'b','028f13a4178955c18056f63b66816a03-31','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020893923473356e+09);
INSERT INTO "answers" VALUES(1,32,5,'b','af71c37e7c317e457795b139fc4930e0-32','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020896692657466e+09);
INSERT INTO "answers" VALUES(1,33,6,'b','61cb7c77f0e10e7ae808776a60ed1149-33','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020899483513836e+09);
INSERT INTO "answers" VALUES(1,34,7,'b','b7c3b73d511d9dcf58c8a59a020e771d-34','done',1,15,29,4,'[[15, 18, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020902125430109e+09);
INSERT INTO "answers" VALUES(1,35,8,'b','f6380944192e31809660c1496211600c-35','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',1,2.0,'',1.79829020905133724213e+09);
INSERT INTO "answers" VALUES(1,36,9,'b','32e58f61b92e3fa2867e25d00fdfe841-36','done',1,0,14,4,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,2.0,'',1.79829020907875251769e+09);
INSERT INTO "answers" VALUES(1,37,2,'lead','01e76881119d983ef5dd99eb8853391a-37','settled',1,0,14,4,'[[0, 3, 1]]',NULL,NULL,NULL,'[0, 1]',0,NULL,'',1.79829020910614395143e+09);
INSERT INTO "answers" VALUES(1,38,2,'a','cbc019729e87ee6aedc8cf191867a824-38','done',0,0,29,8,'[[0, 3, 0], [15, 18, 0]]','[]',NULL,NULL,'[0, 1]',0,2.0,'',1.79829020911899495121e+09);
INSERT INTO "answers" VALUES(1,39,5,'a','932dcf2bba41f1473a07fee238a41340-39','done',0,0,29,8,'[[0, 3, 1], [15, 18, 0]]','[]',NULL,NULL,'[0, 1]',0,2.0,'',1.79829020914545631404e+09);
INSERT INTO "answers" VALUES(1,40,5,'lead','9766f6cfd342284c101e10c36593eb50-40','settled',1,0,29,8,'[[0, 3, 0]]',NULL,NULL,NULL,'[0, 1]',0,NULL,'',1.79829020919898080821e+09);
INSERT INTO "answers" VALUES(1,41,1,'lead','47851de012b6bd4b57254e67f55e033e-41','settled',1,15,29,4,'[[15, 18, 1]]',NULL,NULL,NULL,'[0, 1]',0,NULL,'',1.7982902092116572857e+09);
INSERT INTO "answers" VALUES(1,42,9,'a','ed6dc54398eb9f64c2119f632dc835df-42','done',0,0,29,8,'[[0, 3, 0], [15, 18, 0]]','[]',NULL,NULL,'[0, 1]',0,2.0,'',1.79829020922544646266e+09);
INSERT INTO "answers" VALUES(1,43,6,'b','af679e91860dcead9dd0a8888c9e6a62-43','done',0,0,29,8,'[[0, 3, 0], [15, 18, 0]]','[]',NULL,NULL,'[0, 1]',0,2.0,'',1.79829020924670124055e+09);
CREATE TABLE attempts (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	address TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE documents (
	upload_id INTEGER NOT NULL, 
	first INTEGER NOT NULL, 
	sentences INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	text TEXT NOT NULL, 
	layout BLOB NOT NULL, 
	meta JSON, 
	PRIMARY KEY (upload_id, first), 
	FOREIGN KEY(upload_id) REFERENCES uploads (id) ON DELETE CASCADE
);
INSERT INTO "documents" VALUES(1,0,2,'Ann','Ann flew home. Bob came late.',X'00000000040000000800000000000000030000000400000008000000090000000D0000000D0000000E0000000F000000120000001300000017000000180000001C0000001C0000001D000000',NULL);
INSERT INTO "documents" VALUES(1,2,2,'Eve','Eve sang well. Joe left soon.',X'00000000040000000800000000000000030000000400000008000000090000000D0000000D0000000E0000000F000000120000001300000017000000180000001C0000001C0000001D000000',NULL);
INSERT INTO "documents" VALUES(1,4,2,'Ida','Ida swam fast. Tom rode away.',X'00000000040000000800000000000000030000000400000008000000090000000D0000000D0000000E0000000F000000120000001300000017000000180000001C0000001C0000001D000000',NULL);
INSERT INTO "documents" VALUES(1,6,2,'Mia','Mia ran there. Leo sat still.',X'00000000040000000800000000000000030000000400000007000000080000000D0000000D0000000E0000000F000000120000001300000016000000170000001C0000001C0000001D000000',NULL);
INSERT INTO "documents" VALUES(1,8,1,'Zoe','Zoe went east.',X'000000000400000000000000030000000400000008000000090000000D0000000D0000000E000000',NULL);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	project_id INTEGER NOT NULL, 
	user TEXT NOT NULL, 
	what TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,1,'lead','created the project',1.79829020826373815536e+09);
INSERT INTO "events" VALUES(2,1,'lead','assigned a, b',1.79829020829989171025e+09);
INSERT INTO "events" VALUES(3,1,'lead','added 9 sentences',1.79829020844580316548e+09);
INSERT INTO "events" VALUES(4,1,'lead','exported the annotations as jsonl',1.79829020928668355944e+09);
INSERT INTO "events" VALUES(5,1,'lead','made a backup',1.79829020931393361096e+09);
CREATE TABLE holdings (
	project_id INTEGER NOT NULL, 
	first_row INTEGER NOT NULL, 
	upload_id INTEGER NOT NULL, 
	PRIMARY KEY (project_id, first_row), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	FOREIGN KEY(upload_id) REFERENCES uploads (id)
);
INSERT INTO "holdings" VALUES(1,0,1);
CREATE TABLE items (
	project_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	role VARCHAR(16) NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	rank INTEGER NOT NULL, 
	document_row INTEGER NOT NULL, 
	"row" INTEGER NOT NULL, 
	end_row INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	"end" INTEGER NOT NULL, 
	wanted INTEGER NOT NULL, 
	answered INTEGER NOT NULL, 
	answer INTEGER, 
	asked JSON, 
	suggested JSON, 
	confidence JSON, 
	changed INTEGER NOT NULL, 
	PRIMARY KEY (project_id, number), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "items" VALUES(1,1,0,'seed','merged',-1,4,5,6,15,29,2,3,41,NULL,NULL,NULL,42);
INSERT INTO "items" VALUES(1,2,0,'seed','closed',-1,0,0,2,0,29,2,3,37,NULL,NULL,NULL,38);
INSERT INTO "items" VALUES(1,3,0,'seed','merged',-1,0,1,2,15,29,2,2,30,NULL,NULL,NULL,38);
INSERT INTO "items" VALUES(1,4,0,'seed','merged',-1,6,7,8,15,29,2,2,31,NULL,NULL,NULL,43);
INSERT INTO "items" VALUES(1,5,0,'seed','closed',-1,2,2,4,0,29,2,3,40,NULL,NULL,NULL,40);
INSERT INTO "items" VALUES(1,6,0,'seed','closed',-1,6,6,8,0,29,2,2,43,NULL,NULL,NULL,43);
INSERT INTO "items" VALUES(1,7,0,'seed','merged',-1,2,3,4,15,29,2,2,34,NULL,NULL,NULL,39);
INSERT INTO "items" VALUES(1,8,0,'seed','closed',-1,8,8,9,0,14,2,2,35,NULL,'[[0, 3, 0]]',NULL,35);
INSERT INTO "items" VALUES(1,9,0,'seed','closed',-1,4,4,6,0,29,2,2,42,NULL,NULL,NULL,42);
CREATE TABLE leases (
	project_id INTEGER NOT NULL, 
	item INTEGER NOT NULL, 
	user TEXT NOT NULL, 
	expires DOUBLE, 
	PRIMARY KEY (project_id, item, user), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "leases" VALUES(1,1,'a',NULL);
INSERT INTO "leases" VALUES(1,2,'a',NULL);
INSERT INTO "leases" VALUES(1,3,'a',NULL);
INSERT INTO "leases" VALUES(1,4,'a',NULL);
INSERT INTO "leases" VALUES(1,5,'a',NULL);
INSERT INTO "leases" VALUES(1,6,'a',NULL);
INSERT INTO "leases" VALUES(1,7,'a',NULL);
INSERT INTO "leases" VALUES(1,8,'a',NULL);
INSERT INTO "leases" VALUES(1,9,'a',NULL);
INSERT INTO "leases" VALUES(1,1,'b',NULL);
INSERT INTO "leases" VALUES(1,2,'b',NULL);
INSERT INTO "leases" VALUES(1,3,'b',NULL);
INSERT INTO "leases" VALUES(1,4,'b',NULL);
INSERT INTO "leases" VALUES(1,5,'b',NULL);
INSERT INTO "leases" VALUES(1,6,'b',NULL);
INSERT INTO "leases" VALUES(1,7,'b',NULL);
INSERT INTO "leases" VALUES(1,8,'b',NULL);
INSERT INTO "leases" VALUES(1,9,'b',NULL);
INSERT INTO "leases" VALUES(1,2,'lead',NULL);
INSERT INTO "leases" VALUES(1,5,'lead',NULL);
INSERT INTO "leases" VALUES(1,1,'lead',NULL);
CREATE TABLE logins (
	token_hash TEXT NOT NULL, 
	user TEXT, 
	csrf TEXT NOT NULL, 
	expires DOUBLE NOT NULL, 
	PRIMARY KEY (token_hash), 
	FOREIGN KEY(user) REFERENCES users (name)
);
CREATE TABLE members (
	project_id INTEGER NOT NULL, 
	user TEXT NOT NULL, 
	PRIMARY KEY (project_id, user), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE, 
	FOREIGN KEY(user) REFERENCES users (name)
);
CREATE TABLE model_parts (
	model_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (model_id, number), 
	FOREIGN KEY(model_id) REFERENCES models (id) ON DELETE CASCADE
);
CREATE TABLE models (
	id INTEGER NOT NULL, 
	uid TEXT NOT NULL, 
	project_id INTEGER NOT NULL, 
	origin TEXT NOT NULL, 
	is_whole BOOLEAN NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
CREATE TABLE projects (
	id INTEGER NOT NULL, 
	uid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	language TEXT NOT NULL, 
	state TEXT NOT NULL, 
	settings JSON NOT NULL, 
	types JSON NOT NULL, 
	former_types JSON NOT NULL, 
	rows INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	clock INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	purges INTEGER NOT NULL, 
	handed_out INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_projects_name UNIQUE (name)
);
INSERT INTO "projects" VALUES(1,'542d9462d78a49d1a81ae6e69d9c2f8f','joins','active','en','live','{"tagger": "feature_crf", "strategy": "uncertainty", "committee": "none", "self_tagging": false, "suggestions": true, "batch_size": 20, "audit_size": 0, "overlap": 1.0, "examples": [], "guidelines": ""}','["X", "Y"]','{}',9,0,43,1,0,9);
CREATE TABLE trainings (
	project_id INTEGER NOT NULL, 
	worker TEXT, 
	activity TEXT NOT NULL, 
	error TEXT NOT NULL, 
	summary JSON NOT NULL, 
	PRIMARY KEY (project_id), 
	FOREIGN KEY(project_id) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "trainings" VALUES(1,NULL,'','','{}');
CREATE TABLE uploads (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	documents INTEGER NOT NULL, 
	sentences INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "uploads" VALUES(1,'texts.jsonl',5,9,1.79829020842545032497e+09);
CREATE TABLE users (
	name TEXT NOT NULL, 
	password_hash TEXT NOT NULL, 
	is_admin BOOLEAN NOT NULL, 
	is_active BOOLEAN NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	seen DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX ix_answers_item ON answers (project_id, item);
CREATE INDEX ix_answers_user ON answers (project_id, user, number);
CREATE INDEX ix_events_project_id ON events (project_id);
CREATE INDEX ix_items_changed ON items (project_id, changed);
CREATE INDEX ix_items_queue ON items (project_id, epoch, state, rank, number);
CREATE INDEX ix_items_rows ON items (project_id, epoch, "row");
CREATE INDEX ix_leases_held ON leases (project_id, user, expires);
CREATE INDEX ix_models_project_id ON models (project_id);
COMMIT;
