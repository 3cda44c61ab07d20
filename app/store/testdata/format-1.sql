-- A database of format version 1, as sqlite3's .dump wrote it. Its replies and
-- GPU came from stand-ins. Never change it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE chats (
		id         INTEGER PRIMARY KEY AUTOINCREMENT,
		title      TEXT NOT NULL,
		model      TEXT NOT NULL,
		options    TEXT NOT NULL,            -- JSON of Options
		leaf_id    INTEGER NOT NULL,         -- the last message of the thread on show
		updated_ms INTEGER NOT NULL
	);
INSERT INTO chats VALUES(1,'How do I reverse a slice in place in Go?','ollama:llama3.1:8b','{"load":{},"sampling":{}}',3,1798185109897);
CREATE TABLE messages (
		id         INTEGER PRIMARY KEY AUTOINCREMENT,
		chat_id    INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
		parent_id  INTEGER NOT NULL,         -- 0 for a first message
		role       TEXT NOT NULL,
		text       TEXT NOT NULL,
		reasoning  TEXT NOT NULL,
		run        TEXT,                     -- JSON of readout.Run, for replies
		created_ms INTEGER NOT NULL
	);
INSERT INTO messages VALUES(1,1,0,'user','How do I reverse a slice in place in Go?','',NULL,1798184997892);
INSERT INTO messages VALUES(2,1,1,'assistant',replace('## Reversing a slice\n\nThe standard library does it for you with `slices.Reverse`, see [the docs](https://pkg.go.dev/slices). A `List<T>` is *not* ~~needed~~ **required** 😀 你好世界.\n\n```go\nmy_slice := []int{1, 2, 3}\nfor i := range my_slice {\n	fmt.Println("gypsy_jq", i) // [3 2 1]\n}\n```\n\n| Method | Allocates | Speed |\n|---|:-:|--:|\n| `slices.Reverse` | no | 1.2 ns |\n| Copy into a new slice, walking backwards from the end | yes | 14 ns |\n\n1. First item\n   - nested bullet\n2. Second item\n\n> It swaps from both ends and allocates nothing.\n','\n',char(10)),'The user wants to reverse a slice, so I should mention the standard library.','{"model":"ollama:llama3.1:8b","engine":"Ollama","status":"complete","context_tokens":8192,"prompt_tokens":400,"output_tokens":148,"reasoning_tokens":14,"first_token_ns":1192076,"first_answer_ns":261520696,"gaps":{"p50_ns":18264238,"p95_ns":20378442,"p99_ns":21706763,"longest_ns":25878406},"speed":54.273881996087205,"word_speed":32.63767228143082,"speed_curve":[51.91,53.26,53.13,53.45,53.65,53.78,53.94,54.02,54.09,54.13,54.2,54.26,54.31,54.36,54.39,54.26,54.3,54.33,54.36,54.38,54.4,54.37,54.54,54.65,54.65,54.66,54.69,54.7,54.7,54.71,54.7,54.71,54.49,54.49,54.47,54.28,54.45,54.56,54.55,54.55,54.54,54.54,54.54,54.62,54.52,54.5,54.5,54.48,54.37,54.37,54.37,54.23,54.24,54.2,54.35,54.28,54.13,54.31,54,53.98],"bytes_per_token":4700000000,"memories":[{"name":"NVIDIA GeForce RTX 3060","gpu":"GPU-0","share":1,"peak":360048000000}],"machine":{"cpu_busy":0.24411507817441583,"memory_used_bytes":518737920,"memory_bytes":25273536512,"gpus":[{"uuid":"GPU-0","name":"NVIDIA GeForce RTX 3060","memory_used_bytes":6442450944,"memory_bytes":12884901888,"peak_bandwidth":360048000000,"memory_busy":0.88,"watts":148,"celsius":64,"throttle":"power cap"}]},"joules_per_token":3.6838373377885083}',1798184997892);
INSERT INTO messages VALUES(3,1,1,'assistant',replace('## Reversing a slice\n\nThe standard library does it for you with `slices.Reverse`, see [the docs](https://pkg.go.dev/slices). A `List<T>` is *not* ~~needed~~ **required** 😀 你好世界.\n\n```go\nmy_slice := []int{1, 2, 3}\nfor i := range my_slice {\n	fmt.Println("gypsy_jq", i) // [3 2 1]\n}\n```\n\n| Method | Allocates | Speed |\n|---|:-:|--:|\n| `slices.Reverse` | no | 1.2 ns |\n| Copy into a new slice, walking backwards from the end | yes | 14 ns |\n\n1. First item\n   - nested bullet\n2. Second item\n\n> It swaps from both ends and allocates nothing.\n','\n',char(10)),'The user wants to reverse a slice, so I should mention the standard library.','{"model":"ollama:llama3.1:8b","engine":"Ollama","status":"complete","context_tokens":8192,"prompt_tokens":400,"output_tokens":148,"reasoning_tokens":14,"first_token_ns":4248436,"first_answer_ns":258495864,"gaps":{"p50_ns":18242727,"p95_ns":18573758,"p99_ns":21140842,"longest_ns":22157378},"speed":54.63828131582613,"word_speed":32.85680430478733,"speed_curve":[56.39,55.6,55.27,55.16,55.07,55.06,55,54.98,54.96,54.93,54.93,54.93,54.89,54.88,54.88,54.87,54.8,54.8,54.8,54.62,54.63,54.64,54.59,54.59,54.53,54.53,54.53,54.52,54.52,54.52,54.52,54.5,54.49,54.48,54.5,54.5,54.48,54.48,54.53,54.53,54.46,54.69,54.7,54.71,54.71,54.7,54.76,54.76,54.76,54.76,54.76,54.76,54.76,54.61,54.61,54.61,54.61,54.59,54.62,54.63],"bytes_per_token":4700000000,"memories":[{"name":"GPU","share":1}],"machine":{"cpu_busy":0.16017491671638892,"memory_used_bytes":538529792,"memory_bytes":25273536512}}',1798185109897);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES('ram_bandwidth','{"hardware":"AMD EPYC, 2 threads, 24 GiB","bytes_per_second":40536427547.55408,"disturbed":false}');
INSERT INTO settings VALUES('theme','"light"');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('chats',1);
INSERT INTO sqlite_sequence VALUES('messages',3);
CREATE INDEX messages_by_chat ON messages (chat_id);
COMMIT;
PRAGMA user_version = 1;
