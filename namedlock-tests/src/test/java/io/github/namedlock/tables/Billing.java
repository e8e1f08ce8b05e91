package io.github.namedlock.tables;

import io.github.namedlock.JobRun;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.support.App;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.EntityManagerFactoryUtils;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.transaction.annotation.Transactional;

/** A job that commits two rows for each part, and a node that runs it in a JVM of its own. */
@EnableScheduling
@AutoConfigurationPackage
class Billing {
  @Autowired JdbcTemplate jdbc;
  @Autowired ObjectProvider<EntityManagerFactory> jpa;

  @Scheduled(fixedRateString = TablesTest.ONCE)
  @MysqlNamedLock(value = "billing", interruptOnLoss = false)
  @NamedJob(attempts = "3", backoff = "0", partitions = "${parts:1}")
  @Transactional
  public void bill() {
    if (jpa.getIfAvailable() == null) {
      addEffect(jdbc, "first");
      addEffect(jdbc, "second");
      return;
    }
    EntityManager entities =
        EntityManagerFactoryUtils.getTransactionalEntityManager(jpa.getObject());
    persist(entities, "first");
    // This change reaches the server only with the flush before the commit.
    persist(entities, "unflushed").step = "second";
  }

  static void addEffect(JdbcTemplate jdbc, String step) {
    jdbc.update(
        "INSERT INTO effect (part, step, attempt) VALUES (?, ?, ?)",
        run().partition(),
        step,
        run().attempt());
  }

  /** Calling anything of the tests' base class would start a server in the JVM that is killed. */
  private static JobRun run() {
    return JobRun.current().orElseThrow();
  }

  private static Effect persist(EntityManager entities, String step) {
    Effect effect = new Effect();
    effect.part = run().partition();
    effect.step = step;
    effect.attempt = run().attempt();
    entities.persist(effect);
    return effect;
  }

  public static void main(String[] properties) {
    App node = new App(Billing.class).with(properties);
    (List.of(properties).contains("jpa=true") ? node.auto("HibernateJpa") : node).start();
  }
}
