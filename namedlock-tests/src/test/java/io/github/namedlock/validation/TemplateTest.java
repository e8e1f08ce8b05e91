package io.github.namedlock.validation;

import static io.github.namedlock.validation.StartupValidationTest.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.util.Calendar;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A template that no call could evaluate stops start-up, and one that works does not. */
@SuppressWarnings({"JavaUtilDate", "ArrayRecordComponent", "UnusedMethod", "UnusedVariable"})
@Tag("any-server")
class TemplateTest extends ServerTest {

  record Customer(String email) {}

  static class Order {
    public final int number = 2;
    private final int secret = 3;

    public long getId() {
      return 1;
    }

    public boolean isPaid() {
      return true;
    }

    public Customer getCustomer() {
      return new Customer("a@b");
    }

    public String join(String... words) {
      return String.join("-", words);
    }
  }

  static class RushOrder extends Order implements Tracked {
    public int getPriority() {
      return 9;
    }

    public int plus(int more) {
      return 9 + more;
    }
  }

  interface Tracked {}

  sealed interface Payment {}

  record Card(int last) implements Payment {}

  record Page<T>(List<T> items, T first) {}

  record Kinds(
      Date date,
      Calendar calendar,
      byte[] bytes,
      Map<String, Order> map,
      List<Date> dates,
      Optional<Date> maybeDate,
      NoText noText) {}

  static final class NoText {}

  record Loose(
      Object object,
      Optional<Order> optional,
      Tracked tracked,
      Payment payment,
      Class<?> type,
      Order[] array,
      Map<String, Integer> map,
      List<?> unknown,
      Date date) {}

  abstract static class Generic<T> {
    @MysqlNamedLock("${template}")
    boolean work(
        Order order,
        List<? extends Order> orders,
        T generic,
        Page<T> page,
        Loose loose,
        Kinds kinds,
        BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  static class Orders extends Generic<Order> {
    public String getRegion() {
      return "eu";
    }
  }

  private static App inProcess(Class<?> bean, String expression) {
    return StartupValidationTest.app(bean)
        .bean("tenant", Customer.class, new Customer("t"))
        .bean("order", String.class, "a bean that is named like a parameter")
        .with("template=#{" + expression + "}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "#order.idd | idd, but | TemplateTest$Order has no such property",
        "#order.idd | [customer, id, number, paid] | write ['idd']",
        "#p0?.idd | idd, but | $Order",
        "#order.secret | secret, but | public getter",
        "#order.priority | priority, but | only a subtype",
        "#order.customer.mail | $Customer | [email]",
        "#order.getCustomer().email().size | size, but | java.lang.String",
        "#order.id.idd | idd, but | long",
        "#generic.idd | idd, but | $Order",
        "#page.first.idd | idd, but | $Order",
        "#page.items.![idd] | idd, but | $Order",
        "#orders.![idd] | idd, but | $Order",
        "#orders.![#this.idd] | idd, but | $Order",
        "#orders.![customer].![mail] | mail, but | $Customer",
        "#orders.?[payed].![id] | payed, but | $Order",
        "#orders.?[paid].![idd] | idd, but | $Order",
        "#orders.^[paid].idd | idd, but | $Order",
        "#orders.id | id, but | java.util.List",
        "#loose.array.![idd] | idd, but | $Order",
        "#loose.payment.lest | lest, but | $Payment",
        "#loose.map.key | key, but | write ['key']",
        "#loose.map[#order.idd] | idd, but | $Order",
        "'a' + (#order.paid ? #order.idd : 0) | idd, but | $Order",
        "#order.join(#order.idd) | idd, but | $Order",
        "{#order.id, #order.idd} | idd, but | $Order",
        "target.regio | $Orders | [region]",
        "#root.target.regio | $Orders | [region]",
        "#order.getIdd() | getIdd(), but | $Order has no public method",
        "#order.getId(1) | getId(1), but | number of arguments",
        "#kinds.date | java.util.Date | .toInstant()",
        "#kinds.calendar | java.util.Calendar | .toInstant()",
        "#kinds.dates | java.util.Date | .toInstant()",
        "#kinds.maybeDate | java.util.Date | .toInstant()",
        "#kinds.bytes | byte[] | Turn it into text",
        "#kinds.map | java.util.Map | Use a property",
        "#kinds.noText | $NoText | Use a property",
        "tenant.email | tenant, which is not defined | Write @tenant",
        "#tenant.email | not a parameter | Write @tenant",
        "#order.join(tenant.email) | tenant, which is not defined | Write @tenant",
        "order.id | order, which is not defined | Write #order for the argument.",
        "@orders.size() | no such bean | Write #orders",
        "region | Write #region | target.region",
      })
  void aMistakeStopsStartUpAndLeadsToTheFix(String expression, String phrase, String another) {
    assertRefused(inProcess(Orders.class, expression), "Generic.work(", phrase, another);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "#order.id + ':' + #order.Id + #order.getId + #order.number + #order.paid | 1:112true",
        "#order?.customer?.email.length() | 3",
        "#order.join() + #order.join('a', target.region) | a-eu",
        "#order['priority'] + ':' + {#order}[0].plus(1) | 9:10",
        "#order instanceof T(Runnable) ? #order.task : #order.id | 1",
        "#generic.id + #page.first.id + #page.items.size | 3",
        "#orders.?[paid].![join(customer.email, #root.target.region)] | a@b-eu",
        "#orders.$[paid].id + #orders[0].priority | 10",
        "#loose.object.priority + #loose.optional.get().id | 10",
        "#loose.unknown.![priority] | 9",
        "#loose.tracked.plus(1) + #loose.tracked.class.simpleName | 10RushOrder",
        "#loose.payment.last | 4",
        "#loose.type.MAX_VALUE | 127",
        "#loose.array.length + #loose.array.![id].length | 2",
        "#loose.map[word] + #loose.map['word'] + {word: 1}[word] | 11",
        "#loose.map.![key + value] | word5",
        "#loose.date.toInstant() | 1970-01-01T00:00:00Z",
        "@tenant.email + T(Math).abs(-1) + new String('a').length() | t11",
      })
  void whatWorksIsNotRefused(String expression, String name) {
    RushOrder order = new RushOrder();
    List<Order> orders = List.of(order);
    Loose loose =
        new Loose(
            order,
            Optional.of(order),
            order,
            new Card(4),
            Byte.class,
            new Order[] {order},
            Map.of("word", 5),
            orders,
            new Date(0));
    Orders bean =
        app(Orders.class)
            .bean("tenant", Customer.class, new Customer("t"))
            .with("template=#{" + expression + "}")
            .start()
            .get(Orders.class);
    assertThat(
            bean.work(
                order,
                orders,
                order,
                new Page<>(orders, order),
                loose,
                null,
                () -> !outsider.isFree(name)))
        .isTrue();
  }

  static class Unresolved<T extends Order> {
    @MysqlNamedLock("#{#one.priority}:#{#all.![priority]}")
    boolean ofClass(T one, List<T> all, BooleanSupplier body) {
      return body.getAsBoolean();
    }

    @MysqlNamedLock("#{#one.priority}:#{#all.![priority]}")
    <U extends Order> boolean ofMethod(U one, List<U> all, BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  @Test
  @SuppressWarnings("unchecked")
  void anUnresolvedTypeVariableIsLeftToTheCall() {
    Unresolved<Order> bean = app(Unresolved.class).start().get(Unresolved.class);
    Order order = new RushOrder();
    assertThat(bean.ofClass(order, List.of(order), () -> !outsider.isFree("9:9"))).isTrue();
    assertThat(bean.ofMethod(order, List.of(order), () -> !outsider.isFree("9:9"))).isTrue();
  }

  static class StaticMethod {
    @MysqlNamedLock("${template}")
    static void work() {}
  }

  @ParameterizedTest
  @ValueSource(strings = {"target", "target.region", "#root.target", "'a'.concat(target.region)"})
  void aStaticMethodHasNoTarget(String expression) {
    assertRefused(
        inProcess(StaticMethod.class, expression), "StaticMethod.work(", "uses target", "static");
  }
}
