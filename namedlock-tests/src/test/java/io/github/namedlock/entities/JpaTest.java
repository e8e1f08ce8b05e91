package io.github.namedlock.entities;

import static io.github.namedlock.support.ServerTest.SHARED;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.hibernate.SessionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.transaction.annotation.Transactional;

/** Gives a test class one database and one JPA application, as those are slow to set up. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class JpaTest {

  static class Work {
    @Transactional
    @MysqlNamedLock(value = "stock", timeout = "60")
    public void locked(Object argument, Runnable body) {
      body.run();
    }

    @Transactional
    @MysqlNamedLock("stock:#{#number}")
    public void locked(int number, Object argument, Runnable body) {
      body.run();
    }
  }

  String database;
  App node;
  Work work;
  EntityManagerFactory factory;

  /** The thread's own, as an application has it injected. */
  EntityManager entities;

  /** The class whose nested classes are the entities. */
  abstract Class<?> model();

  App newNode() {
    String[] classes =
        Stream.of(model().getDeclaredClasses()).map(Class::getName).toArray(String[]::new);
    return new App(Work.class)
        .on(SHARED, SHARED.url(database))
        .auto("HibernateJpa")
        .bean("managedTypes", PersistenceManagedTypes.class, PersistenceManagedTypes.of(classes))
        .with(
            // Hibernate takes MariaDB for MySQL when it is reached through MySQL's driver.
            "spring.jpa.database-platform=org.hibernate.dialect."
                + (SHARED.version().contains("MariaDB") ? "MariaDBDialect" : "MySQLDialect"),
            "spring.jpa.properties.hibernate.cache.use_second_level_cache=false",
            "spring.jpa.properties.hibernate.generate_statistics=true",
            "spring.jpa.properties.hibernate.session.events.log=false");
  }

  @BeforeAll
  final void startNode() {
    database = SHARED.createDatabase();
    node =
        newNode()
            .with(
                "spring.jpa.hibernate.ddl-auto=create-only",
                "spring.jpa.properties.hibernate.hbm2ddl.halt_on_error=true")
            .start();
    work = node.get(Work.class);
    factory = node.get(EntityManagerFactory.class);
    entities = SharedEntityManagerCreator.createSharedEntityManager(factory);
  }

  @AfterAll
  final void stopNode() {
    node.close();
    SHARED.execute("DROP DATABASE " + database);
  }

  /** Commits a change on another connection, with neither Spring nor a lock. */
  final void elsewhere(Consumer<EntityManager> change) {
    stored(
        other -> {
          change.accept(other);
          return null;
        });
  }

  /** What another connection sees. */
  final <T> T stored(Function<EntityManager, T> read) {
    try (EntityManager other = factory.createEntityManager()) {
      other.getTransaction().begin();
      try {
        T result = read.apply(other);
        other.getTransaction().commit();
        return result;
      } finally {
        if (other.getTransaction().isActive()) {
          other.getTransaction().rollback();
        }
      }
    }
  }

  /** How many statements Hibernate runs for some work. */
  final long statementsOf(Runnable body) {
    var statistics = factory.unwrap(SessionFactory.class).getStatistics();
    long before = statistics.getPrepareStatementCount();
    body.run();
    return statistics.getPrepareStatementCount() - before;
  }
}
