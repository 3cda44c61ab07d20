-- A database of format version 3, with a calibration and two predictions, one
-- of them tested on a busy machine. Never change it.
BEGIN TRANSACTION;
CREATE TABLE chats (
		id         INTEGER PRIMARY KEY AUTOINCREMENT,
		title      TEXT NOT NULL,
		model      TEXT NOT NULL,
		options    TEXT NOT NULL,            -- JSON of Options
		leaf_id    INTEGER NOT NULL,         -- the last message of the thread on show
		updated_ms INTEGER NOT NULL
	);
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
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES('ram_bandwidth','{"hardware":"Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB","bytes_per_second":19728189757.472145,"disturbed":false}');
INSERT INTO settings VALUES('calibration','{"device":"Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB, AVX-512 kernels, 2 for the engine","date":"2026-12-25T16:52:05Z","rates":{"writing":{"BF16":1.1664156819080492e-10,"F16":9.385829135687488e-11,"IQ4_XS":1.577571717446201e-10,"MXFP4":2.3067241537961076e-10,"Q2_K":2.0283103359746993e-10,"Q3_K":1.7872837747445356e-10,"Q4_0":1.4910097104679392e-10,"Q4_K":1.5536742849773328e-10,"Q5_0":2.363160769063869e-10,"Q5_K":1.7576876071160256e-10,"Q6_K":1.4216783388153172e-10,"Q8_0":1.4113799580246213e-10,"cache byte":6.575930616319543e-11,"candidate":1.9506364220235372e-8,"layer":0.000054454482326371934,"product":1.8998490831559762e-10,"score":2.100085429402139e-8},"reading":{"BF16":9.097002302577354e-12,"F16":8.789071010220598e-12,"IQ4_XS":9.555047100388708e-11,"MXFP4":1.754661317135242e-10,"Q2_K":6.717998866131407e-11,"Q3_K":1.3302198066361873e-10,"Q4_0":3.123401210596825e-11,"Q4_K":2.2775509063966222e-11,"Q5_0":9.418825442143883e-11,"Q5_K":9.580070403693015e-11,"Q6_K":8.714791994495302e-11,"Q8_0":3.228368880589411e-11,"expert byte":2.8807299316229487e-11,"product":1.3272255515114877e-11,"row":3.286694707345898e-8,"score":8.975867043263914e-9},"doubt":{"shared":0.10597247441206126,"own":0.08},"prompt_doubt":{"shared":0.10597247441206126,"own":0.14},"threads":2},"noise":0.05298623720603063}');
CREATE TABLE benchmarks (
		id       INTEGER PRIMARY KEY AUTOINCREMENT,
		imported INTEGER NOT NULL,
		report   TEXT NOT NULL               -- JSON of result.Report
	);
CREATE TABLE predictions (
		id    INTEGER PRIMARY KEY AUTOINCREMENT,
		model TEXT NOT NULL,                 -- the device and the model, to group by
		trial TEXT NOT NULL                  -- JSON of predict.Trial
	);
INSERT INTO predictions VALUES(1,'Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB, AVX-512 kernels, 2 for the engine{134515008 143025408}','{"date":"2026-12-25T16:52:07Z","device":"Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB, AVX-512 kernels, 2 for the engine","calibrated":"2026-12-25T16:52:05Z","name":"SmolLM2-135M-Instruct at Q8_0","model":{"parameters":134515008,"weight_bytes":143025408},"forecast":{"weights":0.020179674555167833,"fixed":0.002592411283944167,"attention":{"whole":0.000010468264289079329},"prompt":0.008543464952119937,"prompt_attention":{"whole":0.0000026528286769824406},"tail":0.0046438143859595885,"window":4096,"batch":512,"doubt":{"shared":0.10597247441206126,"own":0.08},"prompt_doubt":{"shared":0.10597247441206126,"own":0.14}},"memory_bytes":423017408,"outcomes":[{"depth":0,"prompt_tokens":35,"output_tokens":150,"speed":32.79433021914991,"first_token_ns":274451023,"memory_bytes":322224128}]}');
INSERT INTO predictions VALUES(2,'Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB, AVX-512 kernels, 2 for the engine{134515008 143025408}','{"date":"2026-12-25T16:52:17Z","device":"Intel(R) Xeon(R) Processor @ 2.00GHz, 2 threads, 24 GiB, AVX-512 kernels, 2 for the engine","calibrated":"2026-12-25T16:52:05Z","name":"SmolLM2-135M-Instruct at Q8_0","model":{"parameters":134515008,"weight_bytes":143025408},"forecast":{"weights":0.020179674555167833,"fixed":0.002592411283944167,"attention":{"whole":0.000010468264289079329},"prompt":0.008543464952119937,"prompt_attention":{"whole":0.0000026528286769824406},"tail":0.0046438143859595885,"window":4096,"batch":512,"doubt":{"shared":0.10597247441206126,"own":0.08},"prompt_doubt":{"shared":0.10597247441206126,"own":0.14}},"memory_bytes":423017408,"outcomes":[{"depth":0,"prompt_tokens":35,"output_tokens":60,"speed":11.87126993116729,"first_token_ns":639555770,"memory_bytes":323063808,"disturbed":true}]}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('predictions',4);
CREATE INDEX messages_by_chat ON messages (chat_id);
COMMIT;
PRAGMA user_version = 3;
