package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.InstanceOfAssertFactories.LIST;
import static org.assertj.core.api.InstanceOfAssertFactories.THROWABLE;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.integration.NamedLockRegistry;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.support.Waits;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;
import org.springframework.integration.aggregator.AggregatingMessageHandler;
import org.springframework.integration.aggregator.DefaultAggregatingMessageGroupProcessor;
import org.springframework.integration.channel.QueueChannel;
import org.springframework.integration.config.EnableIntegration;
import org.springframework.integration.jdbc.store.JdbcMessageStore;
import org.springframework.integration.support.MessageBuilder;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/** Transactions that read before they lock are refused, and one line makes them all work. */
class ReadCommittedTest extends ServerTest {
  static final String ONE_LINE =
      "spring.datasource.hikari.transaction-isolation=TRANSACTION_READ_COMMITTED";

  static class Checkout {
    private final Counter counter;

    Checkout(Counter counter) {
      this.counter = counter;
    }

    @Transactional
    public void placeOrder(Runnable afterRead) {
      counter.read();
      afterRead.run();
      counter.increment(() -> {});
    }

    @Transactional(isolation = Isolation.REPEATABLE_READ)
    public void placeOrderRepeatably() {
      counter.read();
      counter.increment(() -> {});
    }
  }

  @BeforeEach
  void createTable() {
    outsider.createCounter();
  }

  private App start(String... properties) {
    return app(Counter.class, Checkout.class).with(properties).start();
  }

  @Test
  void theRefusalNamesTheOuterMethodAndTheFixes() {
    assertThatThrownBy(() -> start().get(Checkout.class).placeOrder(() -> {}))
        .isInstanceOfSatisfying(
            NamedLockStaleReadException.class,
            refusal -> assertThat(refusal.lockName()).isEqualTo(database + ":counter"))
        .hasMessageContainingAll("Checkout.placeOrder", "@MysqlNamedLock on that method", ONE_LINE);
  }

  @Test
  void theOneLineIsNotOfferedToATransactionThatAsksForItsLevel() {
    assertThatThrownBy(start(ONE_LINE).get(Checkout.class)::placeOrderRepeatably)
        .hasMessageContainingAll("Checkout.placeOrderRepeatably", "change the isolation")
        .hasMessageNotContaining("hikari");
  }

  @Test
  void aServiceWorksWithTheOneLine() {
    App node = start(ONE_LINE);
    Counter counter = node.get(Counter.class);
    node.get(Checkout.class).placeOrder(() -> inThread(() -> counter.increment(() -> {})).result());
    assertThat(outsider.total()).isEqualTo(2);
  }

  /** Its reader reads the counter, which then changes, and its writer increments it. */
  private List<Throwable> runBatchJob(App node) throws Exception {
    Counter counter = node.get(Counter.class);
    AtomicInteger left = new AtomicInteger(6);
    return BatchJob.run(
        node,
        () -> {
          if (left.getAndDecrement() <= 0) {
            return null;
          }
          int read = counter.read();
          inThread(() -> counter.increment(() -> {})).result();
          return read;
        },
        item -> counter.increment(() -> {}));
  }

  @Test
  void aBatchChunkIsRefusedByDefault() throws Exception {
    assertThat(runBatchJob(start())).first(THROWABLE).hasStackTraceContaining(ONE_LINE);
  }

  @Test
  void aBatchChunkWorksWithTheOneLine() throws Exception {
    assertThat(runBatchJob(start(ONE_LINE))).isEmpty();
    assertThat(outsider.total()).isEqualTo(12);
  }

  private final QueueChannel released = new QueueChannel();

  /** Sends one of a group's ten messages, in a transaction that has read, as a poller's has. */
  private IntConsumer aggregatorOn(App node) {
    JdbcMessageStore store = new JdbcMessageStore(node.get(DataSource.class));
    var aggregator =
        new AggregatingMessageHandler(new DefaultAggregatingMessageGroupProcessor(), store);
    aggregator.setLockRegistry(node.get(NamedLockRegistry.class));
    aggregator.setOutputChannel(released);
    aggregator.setBeanFactory(node.context.getBeanFactory());
    aggregator.afterPropertiesSet();
    return number ->
        node.inTransaction(
            () -> {
              node.get(Counter.class).read();
              aggregator.handleMessage(
                  MessageBuilder.withPayload(number)
                      .setCorrelationId("group")
                      .setSequenceNumber(number + 1)
                      .setSequenceSize(10)
                      .build());
            });
  }

  @EnableIntegration
  static class Integration {}

  private App startIntegration(String... properties) {
    return app(Counter.class, Integration.class).with(properties).start();
  }

  @Test
  void anAggregatorIsRefusedByDefault() {
    assertThatThrownBy(() -> aggregatorOn(startIntegration()).accept(0))
        .hasStackTraceContaining(ONE_LINE);
  }

  @Test
  void aggregatorsOnTwoNodesReleaseAGroupOnceWithTheOneLine() {
    App first = startIntegration(ONE_LINE);
    new ResourceDatabasePopulator(
            new ClassPathResource("org/springframework/integration/jdbc/schema-mysql.sql"))
        .execute(first.get(DataSource.class));
    List<IntConsumer> nodes =
        List.of(aggregatorOn(first), aggregatorOn(startIntegration(ONE_LINE)));
    Waits.inParallel(10, number -> nodes.get(number % 2).accept(number));
    assertThat(released.clear())
        .singleElement()
        .extracting(message -> message.getPayload(), LIST)
        .containsExactlyInAnyOrderElementsOf(IntStream.range(0, 10).boxed().toList());
  }
}
