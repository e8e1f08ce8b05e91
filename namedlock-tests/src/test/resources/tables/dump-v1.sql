-- A dump of the tables in format version 1, written by a node with the prefix shop:. Never change it.
CREATE TABLE `namedlock_format` (
  `id` smallint(6) NOT NULL,
  `version` int(11) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `namedlock_format` VALUES (1,1);
CREATE TABLE `namedlock_pause` (
  `job_key` char(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `job` text DEFAULT NULL,
  `resumed` datetime(6) DEFAULT NULL,
  PRIMARY KEY (`job_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `namedlock_pause` VALUES ('7c8c3ca512d45d7d5948edad860a89b1','report',NULL);
INSERT INTO `namedlock_pause` VALUES ('ff0dcb512d8ab2cebcca4e0a3efa0596','export','2080-01-01 02:00:00.035803');
CREATE TABLE `namedlock_run` (
  `run_key` char(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `run_number` bigint(20) NOT NULL,
  `part` smallint(6) NOT NULL,
  `parts` smallint(6) NOT NULL,
  `job_key` char(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `schedule_key` char(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `job` text DEFAULT NULL,
  `due` datetime(6) NOT NULL,
  `by_hand` smallint(6) NOT NULL,
  `state` varchar(16) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `attempt` int(11) NOT NULL,
  `not_before` datetime(6) NOT NULL,
  `running_name` varchar(64) NOT NULL,
  `node` text DEFAULT NULL,
  `started` datetime(6) DEFAULT NULL,
  `ended` datetime(6) DEFAULT NULL,
  `outcome` varchar(16) CHARACTER SET ascii COLLATE ascii_general_ci DEFAULT NULL,
  `failure` text DEFAULT NULL,
  `lost_on` text DEFAULT NULL,
  PRIMARY KEY (`run_key`,`run_number`,`part`),
  KEY `by_job` (`job_key`,`due`),
  KEY `by_state` (`state`),
  KEY `by_due` (`due`,`run_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `namedlock_run` VALUES ('631ccfe42aa4fd9097783fc642d23ec6',3471300000,0,1,'ff0dcb512d8ab2cebcca4e0a3efa0596','8c4e5fbcbceb486533be547f86e13692','export','2080-01-01 02:00:00.000000',0,'GIVEN_UP',1,'2027-01-04 15:26:40.124778','j631ccfe42aa4fd90:running','shop@web-1/4711','2080-01-01 02:00:00.005618','2080-01-01 02:00:00.007799','FAILED','java.lang.IllegalStateException: Größe 請求 🧾\n',NULL);
INSERT INTO `namedlock_run` VALUES ('744231d99204c4391f5ba2a1e4ba751d',3471300000,0,1,'b9f167c762bae28f50fda06ac37fdfd1','50d0fbf34b79e4fd2fc73f430ce923a1','mail','2080-01-01 02:00:00.000000',0,'DONE',1,'2027-01-04 15:26:40.146749','j744231d99204c439:running','shop@web-1/4711','2080-01-01 02:00:00.027310','2080-01-01 02:00:00.029564','RAN',NULL,NULL);
INSERT INTO `namedlock_run` VALUES ('7808d20c66aedaa6c8de460e1125d99c',3471300000032471,0,1,'b9f167c762bae28f50fda06ac37fdfd1','b9f167c762bae28f50fda06ac37fdfd1','mail','2080-01-01 02:00:00.032471',1,'DONE',1,'2027-01-04 15:26:40.150738','shop:mail','shop@web-1/4711','2080-01-01 02:00:00.033506','2080-01-01 02:00:00.034180','RAN',NULL,NULL);
INSERT INTO `namedlock_run` VALUES ('c5d2a2c4d575d41a8e2a7f411d857df1',3471300000,0,2,'40128aa3b7a864698979450bff1a3da0','46b32f0ee25eefec25a70a4664ca2fb1','billing','2080-01-01 02:00:00.000000',0,'DONE',1,'2027-01-04 15:26:40.133681','jc4d22a891ed9ba0c:running','shop@web-1/4711','2080-01-01 02:00:00.015889','2080-01-01 02:00:00.017055','RAN',NULL,NULL);
INSERT INTO `namedlock_run` VALUES ('c5d2a2c4d575d41a8e2a7f411d857df1',3471300000,1,2,'40128aa3b7a864698979450bff1a3da0','46b32f0ee25eefec25a70a4664ca2fb1','billing','2080-01-01 02:00:00.000000',0,'WAITING',1,'2027-01-04 15:27:00.138033','j8898620264a9f55b:running','shop@web-1/4711','2080-01-01 02:00:00.020124','2080-01-01 02:00:00.021255','FAILED','java.lang.IllegalStateException: Größe 請求 🧾\n',NULL);
INSERT INTO `namedlock_run` VALUES ('f6dcc9545485d89043e67d6d3c746ae0',4,0,1,'40c18d2e11b3cbc90724babbd111103b','93f4f3e0226c1583cf632a359dc6fb65','sync','2080-01-01 01:59:58.127804',0,'DONE',1,'2027-01-04 15:26:38.254407','jf6dcc9545485d890:running','shop@web-1/4711','2080-01-01 01:59:58.134780','2080-01-01 01:59:58.137701','RAN',NULL,NULL);
CREATE TABLE `namedlock_schedule` (
  `schedule_key` char(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `job` text DEFAULT NULL,
  `registered` datetime(6) NOT NULL,
  PRIMARY KEY (`schedule_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `namedlock_schedule` VALUES ('46b32f0ee25eefec25a70a4664ca2fb1','billing','2080-01-01 01:59:58.176679');
INSERT INTO `namedlock_schedule` VALUES ('50d0fbf34b79e4fd2fc73f430ce923a1','mail','2080-01-01 01:59:58.176665');
INSERT INTO `namedlock_schedule` VALUES ('8c4e5fbcbceb486533be547f86e13692','export','2080-01-01 01:59:58.176683');
INSERT INTO `namedlock_schedule` VALUES ('a0cc74e4311af4dcb75a150d74ace91a','report','2080-01-01 01:59:58.176686');
CREATE TABLE `namedlock_token` (
  `id` smallint(6) NOT NULL,
  `last_token` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `namedlock_token` VALUES (1,1799076396000001);
