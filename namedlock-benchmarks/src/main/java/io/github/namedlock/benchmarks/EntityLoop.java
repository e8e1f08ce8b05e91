package io.github.namedlock.benchmarks;

import io.github.namedlock.MysqlNamedLock;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.util.ListStatistics;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A request that loads orders and calls a transactional method for each, with and without a lock.
 */
final class EntityLoop {
  private static final Instant PLACED = Instant.parse("2024-05-01T10:15:30.123456Z");

  private EntityLoop() {}

  @MappedSuperclass
  abstract static class Order {
    @Id long id;
    @Version int version;
    String status = "NEW";
    int quantity;
    BigDecimal total = BigDecimal.TEN;
    Instant placed = PLACED;
  }

  @Entity(name = "PlainOrder")
  static class PlainOrder extends Order {}

  @Entity(name = "LinkedOrder")
  static class LinkedOrder extends Order {
    @ManyToOne(fetch = FetchType.LAZY)
    @Nullable Customer customer;

    @OneToMany(mappedBy = "order")
    List<Line> lines = new ArrayList<>();
  }

  @Entity(name = "Customer")
  static class Customer {
    @Id long id;
    String name = "A customer";
  }

  @Entity(name = "Line")
  static class Line {
    @Id long id;

    @ManyToOne(fetch = FetchType.LAZY)
    @Nullable LinkedOrder order;
  }

  static class Orders {
    @Transactional
    public void plain(Runnable change) {
      change.run();
    }

    @Transactional
    @MysqlNamedLock("order:#{#number}")
    public void locked(long number, Runnable change) {
      change.run();
    }
  }

  static class Jpa {
    @Bean
    LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource dataSource) {
      var factory = new LocalContainerEntityManagerFactoryBean();
      factory.setDataSource(dataSource);
      factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
      factory.setJpaPropertyMap(Map.of("hibernate.hbm2ddl.auto", "create-only"));
      factory.setManagedTypes(
          PersistenceManagedTypes.of(
              PlainOrder.class.getName(),
              LinkedOrder.class.getName(),
              Customer.class.getName(),
              Line.class.getName()));
      return factory;
    }

    @Bean
    @Primary
    JpaTransactionManager jpaTransactionManager(EntityManagerFactory factory) {
      return new JpaTransactionManager(factory);
    }
  }

  public static void main(String[] arguments) {
    try (AnnotationConfigApplicationContext context = Product.unstarted(Stage.get("url"), 10)) {
      context.register(Jpa.class, Orders.class);
      context.refresh();
      EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
      factory.runInTransaction(EntityLoop::insertOrders);
      System.out.println(
          "| Orders | Loaded | Without a lock | With a lock | Ratio |\n|---|--:|--:|--:|--:|");
      String linked = "from LinkedOrder o where o.id < :count";
      for (int count : new int[] {300, 3000}) {
        compare(context, "with two lazy associations", linked, count);
        compare(
            context,
            "each with its customer loaded",
            linked.replace("where", "join fetch o.customer where"),
            count);
        compare(
            context,
            "with two lazy associations, every tenth id",
            "from LinkedOrder where id < 10 * :count and mod(id, 10) = 0",
            count);
        compare(context, "with no association", "from PlainOrder where id < :count", count);
      }
    }
  }

  private static void insertOrders(EntityManager entities) {
    for (long id = 0; id < 30_000; id++) {
      PlainOrder plain = new PlainOrder();
      plain.id = id;
      Customer customer = new Customer();
      customer.id = id;
      LinkedOrder linked = new LinkedOrder();
      linked.id = id;
      linked.customer = customer;
      List.of(plain, customer, linked).forEach(entities::persist);
    }
  }

  private static void compare(
      AnnotationConfigApplicationContext context, String name, String query, int count) {
    Orders orders = context.getBean(Orders.class);
    EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
    ListStatistics plain = new ListStatistics();
    ListStatistics locked = new ListStatistics();
    // Short loops come first and get many turns, of which the early ones warm the JVM up.
    for (int turn = 0; turn < 2 * (count < 1000 ? 31 : 1); turn++) {
      boolean lock = turn % 2 == 1;
      long start = System.nanoTime();
      try (EntityManager view = factory.createEntityManager()) {
        TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(view));
        for (Order order :
            view.createQuery(query, Order.class).setParameter("count", count).getResultList()) {
          if (lock) {
            orders.locked(order.id, () -> order.quantity++);
          } else {
            orders.plain(() -> order.quantity++);
          }
        }
      } finally {
        TransactionSynchronizationManager.unbindResource(factory);
      }
      (lock ? locked : plain).addValue((System.nanoTime() - start) / 1e9);
    }
    System.out.printf(
        "| %s | %,d | %.2f s | %.2f s | %.1f× |%n",
        name,
        count,
        plain.getPercentile(50),
        locked.getPercentile(50),
        locked.getPercentile(50) / plain.getPercentile(50));
  }
}
