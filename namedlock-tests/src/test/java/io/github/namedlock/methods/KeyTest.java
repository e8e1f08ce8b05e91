package io.github.namedlock.methods;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.support.ServerTest;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.util.AbstractSet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Collections;
import java.util.Comparator;
import java.util.Date;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.core.style.ToStringCreator;

/**
 * Equal keys give one name on every node, or are refused. The names here are a format: old and new
 * nodes meet in a rolling deploy.
 */
@Isolated("It changes the default time zone and locale")
@SuppressWarnings({"JavaUtilDate", "ArrayRecordComponent", "UnusedVariable"})
@Tag("any-server")
class KeyTest extends ServerTest {
  private static final Date EPOCH = new Date(0);

  static class Locked {
    @MysqlNamedLock("${template}")
    boolean by(Object key, BooleanSupplier body) {
      return body.getAsBoolean();
    }
  }

  record Box(Object content) {}

  record Seat(String row, int number, DayOfWeek day) {}

  record Chain(int id, Chain next) {}

  record Digest(byte[] bytes) {}

  record PrintedDigest(byte[] bytes) {
    @Override
    public String toString() {
      return Arrays.toString(bytes);
    }
  }

  record SortedTags(Set<String> tags) {
    @Override
    public String toString() {
      return "tags:" + new TreeSet<>(tags);
    }
  }

  record Client(InetAddress address) {
    @Override
    public String toString() {
      return "client/" + address.getHostAddress();
    }
  }

  static class Base {
    private final Object content;

    Base(Object content) {
      this.content = content;
    }

    @Override
    public String toString() {
      return "of:" + content;
    }
  }

  static class Derived extends Base {
    Derived(Object content) {
      super(content);
    }
  }

  static class Entity {
    private final Object hidden;

    Entity(Object hidden) {
      this.hidden = hidden;
    }

    @Override
    public String toString() {
      return "Entity[id=1, mail=a@cafe]";
    }
  }

  static class CallsSuper {
    @Override
    public String toString() {
      return super.toString() + ":1";
    }
  }

  static class UsesBuilder {
    @Override
    public String toString() {
      return new ToStringCreator(this).append("id", 1).toString();
    }
  }

  static class NoText {}

  static class ShowsTransient {
    private final transient Date at = EPOCH;

    @Override
    public String toString() {
      return "ShowsTransient(at=" + at + ")";
    }
  }

  private Locked locked(String template) {
    return app(Locked.class).with("template=" + template).start().get(Locked.class);
  }

  private BooleanSupplier held(String name) {
    return () -> !outsider.isFree(name);
  }

  private static InetAddress address(String host) throws Exception {
    return InetAddress.getByAddress(host, new byte[] {10, 0, 0, 1});
  }

  private static Set<Object> inOrder(Object... members) {
    return new LinkedHashSet<>(List.of(members));
  }

  @ParameterizedTest
  @CsvSource({"UTC, en-US", "Pacific/Kiritimati, tr-TR", "America/St_Johns, ar-EG"})
  void aKeyHasOneNameInEveryTimeZoneAndLocale(String zone, String language) throws Exception {
    moveTo(zone, language);
    Set<String> descending = new TreeSet<>(Comparator.reverseOrder());
    descending.addAll(List.of("a", "b"));
    Locked locked = locked("#{#key}");
    SoftAssertions softly = new SoftAssertions();
    for (Map.Entry<?, String> key :
        List.of(
            Map.entry(1234.5, "1234.5"),
            Map.entry(new BigDecimal("1.50"), "1.5"),
            Map.entry(new UUID(0, 1), "00000000-0000-0000-0000-000000000001"),
            Map.entry(Instant.EPOCH, "1970-01-01T00:00:00Z"),
            Map.entry(CharBuffer.wrap("text"), "text"),
            Map.entry(
                new Seat("a@cafe", 1, DayOfWeek.MONDAY), "Seat[row=a@cafe, number=1, day=MONDAY]"),
            Map.entry(new Chain(1, new Chain(2, null)), "Chain[id=1, next=Chain[id=2, next=null]]"),
            Map.entry(new Box("[B@cafe"), "Box[content=[B@cafe]"),
            Map.entry(new Box(new BigDecimal("1.50")), "Box[content=1.50]"),
            Map.entry(new Box(Optional.of(LocalDate.EPOCH)), "Box[content=Optional[1970-01-01]]"),
            Map.entry(new Box(List.of("b", "a")), "Box[content=[b, a]]"),
            Map.entry(new Box(Set.of("a")), "Box[content=[a]]"),
            Map.entry(new Box(Collections.unmodifiableSet(descending)), "Box[content=[b, a]]"),
            Map.entry(new Box(new TreeMap<>(Map.of(1, 2, 3, 4))), "Box[content={1=2, 3=4}]"),
            Map.entry(
                new Box(
                    Collections.unmodifiableSet(EnumSet.of(DayOfWeek.MONDAY, DayOfWeek.FRIDAY))),
                "Box[content=[MONDAY, FRIDAY]]"),
            Map.entry(new PrintedDigest(new byte[] {1, 2}), "[1, 2]"),
            Map.entry(new SortedTags(new LinkedHashSet<>(List.of("a", "b"))), "tags:[a, b]"),
            Map.entry(new SortedTags(new LinkedHashSet<>(List.of("b", "a"))), "tags:[a, b]"),
            Map.entry(new Client(address(null)), "client/10.0.0.1"),
            Map.entry(new Derived(7), "of:7"),
            Map.entry(
                new Entity(List.of(EPOCH, new byte[1], new Object(), Set.of(1, 2))),
                "Entity[id=1, mail=a@cafe]"),
            Map.entry(new Parcel(1, "a", false), "Parcel(id=1, content=a, isUrgent=false)"),
            Map.entry(new Checksum(new byte[] {1, 2}), "Checksum(bytes=[1, 2])"))) {
      softly.assertThat(locked.by(key.getKey(), held(key.getValue()))).as(key.getValue()).isTrue();
    }
    softly.assertAll();
  }

  private void moveTo(String zone, String language) {
    TimeZone homeZone = TimeZone.getDefault();
    Locale homeLocale = Locale.getDefault();
    closeLater(
        () -> {
          TimeZone.setDefault(homeZone);
          Locale.setDefault(homeLocale);
        });
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    Locale.setDefault(Locale.forLanguageTag(language));
  }

  @Test
  void aKeyWhoseTextCouldDifferForAnEqualKeyIsRefused() throws Exception {
    Locked locked = locked("#{#key}");
    SoftAssertions softly = new SoftAssertions();
    for (Map.Entry<?, String> key :
        List.of(
            Map.entry(new Digest(new byte[1]), "byte[] (in Digest.bytes)"),
            Map.entry(new Box(new String[] {"a"}), "Arrays.toString"),
            Map.entry(new Box(new NoText()), "NoText (in Box.content)"),
            Map.entry(new Box((Runnable) () -> {}), "hash code"),
            Map.entry(new CallsSuper(), "CallsSuper"),
            Map.entry(new UsesBuilder(), "UsesBuilder"),
            Map.entry(new ProxyFactory(new NoText()).getProxy(), "NoText"),
            Map.entry(new ProxyFactory((Runnable) () -> {}).getProxy(), "hash code"),
            Map.entry(EPOCH, ".toInstant()"),
            Map.entry(List.of(EPOCH), ".toInstant()"),
            Map.entry(new Timestamp(0), ".toInstant()"),
            Map.entry(new java.sql.Date(0), ".toLocalDate()"),
            Map.entry(Calendar.getInstance(), ".toInstant()"),
            Map.entry(new Box(Optional.of(List.of(Map.of("at", new Box(EPOCH))))), "time zone"),
            Map.entry(Map.entry("at", EPOCH), "time zone"),
            Map.entry(new Derived(EPOCH), "Date (in Base.content)"),
            Map.entry(new Parcel(1, EPOCH, false), "Date (in Parcel.content)"),
            Map.entry(new ShowsTransient(), "Date (in ShowsTransient.at)"),
            Map.entry(address("db"), ".getHostAddress()"),
            Map.entry(new Box(address(null)), ".getHostAddress()"),
            Map.entry(new InetSocketAddress(address(null), 80), ".getHostAddress()"),
            Map.entry(ByteBuffer.allocate(1), "position"),
            Map.entry(new Box(inOrder("a", "b")), "TreeSet"),
            Map.entry(new Box(Set.of(new Box(1), new Box(2))), "TreeSet"),
            Map.entry(new Box(Map.of(1, 2, 3, 4)), "TreeMap"),
            Map.entry(new Box(Collections.unmodifiableSet(inOrder("b", "a"))), "TreeSet"),
            Map.entry(new Derived(inOrder("b", "a")), "TreeSet"),
            Map.entry(new Parcel(1, inOrder("a", "b"), false), "TreeSet"))) {
      softly
          .assertThatThrownBy(() -> locked.by(key.getKey(), () -> true), "%s", key.getKey())
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContainingAll("Locked.by(", "#{#key}", key.getValue());
    }
    softly.assertAll();
  }

  @Test
  void whatTheTextLeavesOutIsNotLoaded() {
    AtomicInteger loads = new AtomicInteger();
    Set<Object> lazySet =
        new AbstractSet<>() {
          @Override
          public Iterator<Object> iterator() {
            return List.<Object>of(loads.incrementAndGet(), 0).iterator();
          }

          @Override
          public int size() {
            loads.incrementAndGet();
            return 2;
          }
        };
    Object lazyEntity =
        new Object() {
          @Override
          public String toString() {
            return "loaded " + loads.incrementAndGet();
          }
        };
    List<Object> hidden = new ArrayList<>();
    Entity key = new Entity(hidden);
    hidden.addAll(
        List.of(
            key,
            lazySet,
            Collections.unmodifiableSet(lazySet),
            new HashSet<>(List.of(lazyEntity, 1)),
            Collections.nCopies(Integer.MAX_VALUE, key)));
    assertThat(locked("#{#key}").by(key, held("Entity[id=1, mail=a@cafe]"))).isTrue();
    assertThat(loads).hasValue(0);
  }

  static Stream<Arguments> expressions() {
    return Stream.of(
        arguments("#key.toLowerCase()", "TITLE", "title"),
        arguments("#key?.toUpperCase()", "title", "TITLE"),
        arguments("#key.toLowerCase", "TITLE", "title"),
        arguments("#key.![toUpperCase()]", List.of("i"), "I"),
        arguments("#key.toUpperCase(new java.util.Locale('tr'))", "i", "İ"),
        arguments("T(String).format('%05.1f', #key)", 1.5, "001.5"),
        arguments("T(String).format(T(java.util.Locale).GERMANY, '%.1f', #key)", 1.5, "1,5"),
        arguments("'%.1f:%s'.formatted(#key, 'a')", 1.5, "1.5:a"),
        arguments("'a:' + #key", new BigDecimal("1.50"), "a:1.50"),
        arguments("'a:' + #key", new Box(1), "a:Box[content=1]"),
        arguments("'a:' + #key", List.of(2, 1), "a:2,1"),
        arguments("'a:' + #key", new byte[] {1, 2}, "a:1,2"),
        arguments("'a:' + #key.toInstant()", EPOCH, "a:1970-01-01T00:00:00Z"),
        arguments("#key.time", EPOCH, "0"),
        arguments("#key.toString()", List.of(2, 1), "[2, 1]"),
        arguments("#key.toString", new Box(1), "Box[content=1]"),
        arguments("T(java.util.Arrays).toString(#key)", new byte[] {1, 2}, "[1, 2]"));
  }

  /** MySQL ignores case, but to it a dotless or a dotted i is still another letter. */
  @ParameterizedTest
  @MethodSource("expressions")
  void anExpressionIgnoresTheNodesLocale(String expression, Object key, String name) {
    moveTo("Europe/Istanbul", "tr-TR");
    Locked locked = locked("#{" + expression + "}");
    assertThat(locked.by(key, held(name))).isTrue();
    assertThat(locked.by(key, held(name))).as("once Spring has cached the method").isTrue();
  }

  static Stream<Arguments> unstableExpressions() {
    return Stream.of(
        arguments("'a' + ':' + #key", EPOCH),
        arguments("#key + ':'", new Digest(new byte[1])),
        arguments("'a:' + #key", new Object()),
        arguments("'a:' + #key", inOrder("a", "b")),
        arguments("'a:' + #key", List.of(EPOCH)),
        arguments("'a:'.concat(#key)", EPOCH),
        arguments("#key.toString()", new Digest(new byte[1])),
        arguments("#key.toString().substring(4)", EPOCH),
        arguments("#key.toString", EPOCH),
        arguments("T(String).valueOf(#key)", EPOCH),
        arguments("'a:%s'.formatted(#key)", new Box(EPOCH)));
  }

  @ParameterizedTest
  @MethodSource("unstableExpressions")
  void textThatIsMadeInsideAnExpressionIsCheckedToo(String expression, Object key) {
    Locked locked = locked("#{" + expression + "}");
    assertThatThrownBy(() -> locked.by(key, () -> true))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("Locked.by(", expression, "into the name");
  }

  @Test
  void theStartUpCheckKnowsKotlinsProperties() {
    Parcels parcels = app(Parcels.class).start().get(Parcels.class);
    assertThat(parcels.send(List.of(new Parcel(1, null, true)), held("1:true"))).isTrue();
  }
}
