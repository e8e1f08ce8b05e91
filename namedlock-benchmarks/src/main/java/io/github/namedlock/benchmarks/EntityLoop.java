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
import java.util.stream.IntStream;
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
 * A request that loads orders and calls a transactional method for one or for each of them, with
 * and without a lock.
 */
final class EntityLoop {
  private static final Instant PLACED = Instant.parse("2024-05-01T10:15:30.123456Z");

  private static final String LINKED = "from LinkedOrder o where o.id < :count";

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
          "| Entities loaded | Without a lock | With a lock | Ratio |\n|--:|--:|--:|--:|");
      // The first row is measured twice, to warm up.
      IntStream.of(100, 1, 100, 3000)
          .mapToObj(count -> compareOneCall(context, count))
          .toList()
          .subList(1, 4)
          .forEach(System.out::println);
      System.out.println(
          "\n| Orders | Loaded | Without a lock | With a lock | Ratio |\n|---|--:|--:|--:|--:|");
      for (int count : new int[] {300, 3000}) {
        compare(context, "with two lazy associations", LINKED, count);
        compare(
            context,
            "each with its customer loaded",
            LINKED.replace("where", "join fetch o.customer where"),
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

  /** Seconds for one request that loads orders, and changes the first so many one by one. */
  private static double request(
      AnnotationConfigApplicationContext context,
      String query,
      int count,
      int changed,
      boolean lock) {
    Orders orders = context.getBean(Orders.class);
    EntityManagerFactory factory = context.getBean(EntityManagerFactory.class);
    long start = System.nanoTime();
    try (EntityManager view = factory.createEntityManager()) {
      TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(view));
      List<Order> loaded =
          view.createQuery(query, Order.class).setParameter("count", count).getResultList();
      for (Order order : loaded.subList(0, changed)) {
        if (lock) {
          orders.locked(order.id, () -> order.quantity++);
        } else {
          orders.plain(() -> order.quantity++);
        }
      }
    } finally {
      TransactionSynchronizationManager.unbindResource(factory);
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private static String compareOneCall(AnnotationConfigApplicationContext context, int count) {
    ListStatistics plain = new ListStatistics();
    ListStatistics locked = new ListStatistics();
    for (int turn = 0; turn < (count < 1000 ? 5001 : 101); turn++) {
      plain.addValue(1e3 * request(context, LINKED, count, 1, false));
      locked.addValue(1e3 * request(context, LINKED, count, 1, true));
    }
    return "| %,d | %.2f ms | %.2f ms | %.1f× |"
        .formatted(
            count,
            plain.getPercentile(50),
            locked.getPercentile(50),
            locked.getPercentile(50) / plain.getPercentile(50));
  }

  private static void compare(
      AnnotationConfigApplicationContext context, String name, String query, int count) {
    ListStatistics plain = new ListStatistics();
    ListStatistics locked = new ListStatistics();
    // Short loops come first and get many turns, of which the early ones warm the JVM up.
    for (int turn = 0; turn < (count < 1000 ? 31 : 1); turn++) {
      plain.addValue(request(context, query, count, count, false));
      locked.addValue(request(context, query, count, count, true));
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
