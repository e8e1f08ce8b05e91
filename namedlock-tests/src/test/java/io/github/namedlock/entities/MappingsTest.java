package io.github.namedlock.entities;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.entities.Mappings.Archived;
import io.github.namedlock.entities.Mappings.Contact;
import io.github.namedlock.entities.Mappings.Detail;
import io.github.namedlock.entities.Mappings.Line;
import io.github.namedlock.entities.Mappings.NoteConverter;
import io.github.namedlock.entities.Mappings.Pair;
import io.github.namedlock.entities.Mappings.Part;
import io.github.namedlock.entities.Mappings.Rate;
import io.github.namedlock.entities.Mappings.Rich;
import io.github.namedlock.entities.Mappings.Seat;
import io.github.namedlock.entities.Mappings.Settings;
import io.github.namedlock.entities.Mappings.Share;
import io.github.namedlock.entities.Mappings.Size;
import io.github.namedlock.entities.Mappings.Slot;
import io.github.namedlock.entities.Mappings.Step;
import io.github.namedlock.entities.Mappings.Team;
import io.github.namedlock.entities.Mappings.Truck;
import io.github.namedlock.entities.Mappings.Van;
import io.github.namedlock.entities.Mappings.Vehicle;
import io.github.namedlock.entities.Mappings.Versionless;
import jakarta.persistence.EntityManager;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.sql.rowset.serial.SerialBlob;
import org.hibernate.Session;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** However an attribute is mapped, someone else's change to it is seen and is not overwritten. */
class MappingsTest extends JpaTest {

  @Override
  Class<?> model() {
    return Mappings.class;
  }

  /** Each call of {@code change} gives the attribute a value that it has not had. */
  record Mapping(String name, BiConsumer<Rich, EntityManager> change, Function<Rich, Object> read) {
    @Override
    public String toString() {
      return name;
    }

    String show(Rich rich) {
      Object value = read.apply(rich);
      Object unordered = value instanceof Map<?, ?> map ? new HashMap<>(map).entrySet() : value;
      return unordered instanceof Collection<?> all
          ? all.stream().map(String::valueOf).sorted().toList().toString()
          : String.valueOf(value);
    }
  }

  private int count;

  private int next() {
    return ++count;
  }

  private String word() {
    return "w" + next();
  }

  /** Has more digits than any column keeps. */
  private Instant instant() {
    return Instant.ofEpochSecond(1_700_000_000L + 60L * next(), 987_654_789);
  }

  private BigDecimal amount() {
    return new BigDecimal(next() + ".0051");
  }

  private static Part part(EntityManager manager) {
    Part part = new Part();
    manager.persist(part);
    return part;
  }

  private Line line(Rich rich) {
    Line line = new Line();
    line.rich = rich;
    line.text = word();
    return line;
  }

  @SuppressWarnings("JavaUtilDate")
  List<Mapping> mappings() {
    return List.of(
        new Mapping("text", (r, m) -> r.text = word(), r -> r.text),
        new Mapping("null", (r, m) -> r.day = r.day == null ? LocalDate.EPOCH : null, r -> r.day),
        new Mapping("uuid", (r, m) -> r.uuid = new UUID(1, next()), r -> r.uuid),
        new Mapping(
            "bytes", (r, m) -> r.bytes = word().getBytes(UTF_8), r -> new String(r.bytes, UTF_8)),
        new Mapping("blob", (r, m) -> setBlob(r), MappingsTest::blobText),
        new Mapping(
            "enum",
            (r, m) ->
                r.state = r.state == Thread.State.NEW ? Thread.State.BLOCKED : Thread.State.NEW,
            r -> r.state),
        new Mapping("decimal", (r, m) -> r.price = amount(), r -> r.price),
        new Mapping(
            "double in a decimal", (r, m) -> r.weight = amount().doubleValue(), r -> r.weight),
        new Mapping("double in a float", (r, m) -> r.ratio = next() + 1.0 / 3, r -> r.ratio),
        new Mapping("char", (r, m) -> r.code = word() + " ", r -> r.code),
        new Mapping("instant", (r, m) -> r.instant = instant(), r -> r.instant),
        new Mapping(
            "time",
            (r, m) -> r.time = instant().atOffset(ZoneOffset.UTC).toLocalTime(),
            r -> r.time),
        new Mapping(
            "offset",
            (r, m) -> r.offsetTime = instant().atOffset(ZoneOffset.ofHours(2)),
            r -> r.offsetTime),
        new Mapping(
            "zoned", (r, m) -> r.zoned = instant().atZone(ZoneId.of("Asia/Tokyo")), r -> r.zoned),
        new Mapping(
            "seconds",
            (r, m) -> r.seconds = LocalDateTime.ofInstant(instant(), ZoneOffset.UTC),
            r -> r.seconds),
        new Mapping("date", (r, m) -> r.legacy = Date.from(instant()), r -> r.legacy.getTime()),
        new Mapping(
            "converted",
            (r, m) -> r.note = new NoteConverter().convertToEntityAttribute(word()),
            r -> r.note.text),
        new Mapping(
            "json",
            (r, m) -> {
              r.settings = new Settings();
              r.settings.theme = word();
            },
            r -> r.settings.theme),
        new Mapping("embedded record", (r, m) -> r.size = new Size(next(), null), r -> r.size),
        new Mapping("embedded value", (r, m) -> r.contact.city = word(), r -> r.contact.city),
        new Mapping(
            "embedded reference", (r, m) -> r.contact.agent = part(m), r -> r.contact.agent),
        new Mapping(
            "embedded collection", (r, m) -> r.contact.phones.add(word()), r -> r.contact.phones),
        new Mapping("lazy reference", (r, m) -> r.lazyPart = part(m), r -> r.lazyPart),
        new Mapping(
            "eager reference",
            (r, m) -> r.eagerPart = r.eagerPart == null ? part(m) : null,
            r -> r.eagerPart),
        new Mapping("reference by name", (r, m) -> r.namedPart = part(m), r -> r.namedPart),
        new Mapping(
            "reference that may dangle", (r, m) -> r.optionalPart = part(m), r -> r.optionalPart),
        new Mapping(
            "reference in a join table", (r, m) -> r.joinedPart = part(m), r -> r.joinedPart),
        new Mapping(
            "reference to a composite id",
            (r, m) -> {
              r.slot = new Slot();
              r.slot.id.part = part(m);
              m.persist(r.slot);
            },
            r -> r.slot),
        new Mapping("any", (r, m) -> r.anything = part(m), r -> r.anything),
        new Mapping("mappedBy", (r, m) -> r.lines.add(line(r)), r -> r.lines),
        new Mapping("ordered entities", (r, m) -> r.steps.add(new Step()), r -> r.steps.toString()),
        new Mapping("many to many", (r, m) -> r.parts.add(part(m)), r -> r.parts),
        new Mapping("bag", (r, m) -> r.bag.add("same"), r -> r.bag),
        new Mapping("order", (r, m) -> Collections.rotate(r.ordered, 1), r -> r.ordered.toString()),
        new Mapping("array", (r, m) -> r.array[0] = word(), r -> Arrays.toString(r.array)),
        new Mapping("sorted set", (r, m) -> r.sorted.add(word()), r -> r.sorted.toString()),
        new Mapping("embeddables", (r, m) -> r.sizes.add(new Size(next(), 1)), r -> r.sizes),
        new Mapping(
            "embeddables with references",
            (r, m) -> r.shares.add(new Share(part(m), 1)),
            r -> r.shares),
        new Mapping("map", (r, m) -> r.prices.put("eur", amount()), r -> r.prices),
        new Mapping("map by entity", (r, m) -> r.amounts.put(part(m), 1), r -> r.amounts),
        new Mapping(
            "map by embeddable", (r, m) -> r.labels.put(new Size(next(), 1), "x"), r -> r.labels),
        new Mapping(
            "map of entities",
            (r, m) -> {
              Part part = part(m);
              r.partsByName.put(part.name, part);
            },
            r -> r.partsByName));
  }

  private void setBlob(Rich rich) {
    try {
      rich.picture = new SerialBlob(word().getBytes(UTF_8));
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  private static String blobText(Rich rich) {
    try {
      return new String(rich.picture.getBytes(1, (int) rich.picture.length()), UTF_8);
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
  }

  private Rich persistRich(EntityManager manager) {
    Rich rich = new Rich();
    rich.contact = new Contact();
    rich.array = new String[] {"first", "second"};
    rich.ordered.addAll(List.of("a", "b", "c", "d"));
    mappings().forEach(mapping -> mapping.change.accept(rich, manager));
    manager.persist(rich);
    return rich;
  }

  private long newRich() {
    return stored(this::persistRich).id;
  }

  /** Every attribute as text. Reading them loads all that is lazy. */
  private Map<String, String> show(Rich rich) {
    Map<String, String> shown = new LinkedHashMap<>();
    mappings().forEach(mapping -> shown.put(mapping.name, mapping.show(rich)));
    return shown;
  }

  private Rich loadWhole(long id) {
    Rich rich = entities.find(Rich.class, id);
    assertThat(show(rich)).isNotEmpty();
    return rich;
  }

  private void changeElsewhere(long id, BiConsumer<Rich, EntityManager> change) {
    elsewhere(other -> change.accept(other.find(Rich.class, id), other));
  }

  private Map<String, String> showStored(long id) {
    return stored(other -> show(other.find(Rich.class, id)));
  }

  private int storedTotal(long id) {
    return stored(other -> other.find(Rich.class, id).total);
  }

  @ParameterizedTest
  @MethodSource("mappings")
  void aChangeIsSeenAndKeptOrElseRefusedBesideAnUnsavedOne(Mapping mapping) {
    long id = newRich();
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          String before = mapping.show(rich);
          changeElsewhere(id, mapping.change);
          Map<String, String> current = showStored(id);
          assertThat(current.get(mapping.name)).isNotEqualTo(before);
          work.locked(
              rich,
              () -> {
                assertThat(show(rich)).isEqualTo(current);
                rich.total++;
              });
          assertThat(showStored(id)).isEqualTo(current);

          work.locked(rich, () -> mapping.change.accept(rich, entities));
          assertThat(showStored(id).get(mapping.name)).isNotEqualTo(current.get(mapping.name));

          changeElsewhere(id, mapping.change);
          assertThatThrownBy(
                  () ->
                      node.inReadCommitted(
                          () -> {
                            mapping.change.accept(rich, entities);
                            work.locked(rich, () -> {});
                          }))
              .isInstanceOf(NamedLockStaleReadException.class)
              .hasMessageContaining("unsaved change");
        });
    assertThat(storedTotal(id)).isOne();
  }

  @Test
  void unsavedChangesOfEveryKindAreKeptIfNobodyElseHasMadeOne() {
    long id = newRich();
    Map<String, String> before = showStored(id);
    node.inReadCommitted(
        () -> {
          Rich rich = loadWhole(id);
          mappings().forEach(mapping -> mapping.change.accept(rich, entities));
          work.locked(rich, () -> rich.total++);
        });
    assertThat(showStored(id))
        .allSatisfy((name, value) -> assertThat(value).isNotEqualTo(before.get(name)));
  }

  @Test
  void aValueThatTheDatabaseHasRoundedIsNoChange() {
    node.inView(
        () -> {
          Rich rich = node.transaction().execute(status -> persistRich(entities));
          rich.total = 5;
          rich.prices.put("usd", BigDecimal.ONE);
          work.locked(rich, () -> rich.total++);
          assertThat(storedTotal(rich.id)).isEqualTo(6);
        });
  }

  @Test
  void aSmallChangeIsNotTakenForRounding() {
    long id = newRich();
    changeElsewhere(id, (rich, other) -> rich.weight = 1.44);
    node.inView(
        () -> {
          Rich rich = entities.find(Rich.class, id);
          changeElsewhere(id, (same, other) -> same.weight = 1.4);
          rich.total++;
          assertThatThrownBy(() -> work.locked(rich, () -> {}))
              .isInstanceOf(NamedLockStaleReadException.class);
        });
  }

  @Test
  void whatTheTransactionHasWrittenOrNotYetInsertedIsCurrent() {
    long[] made = {0};
    node.inReadCommitted(
        () -> {
          Rich rich = persistRich(entities);
          work.locked(rich, () -> rich.total++);
          entities.flush();
          rich.total++;
          node.locks().run("other", () -> rich.total++);
          made[0] = rich.id;
        });
    assertThat(storedTotal(made[0])).isEqualTo(3);
  }

  @Test
  void derivedValuesAndTheOtherSideOfAOneToOneAreMadeCurrent() {
    long id = newRich();
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          changeElsewhere(
              id,
              (same, other) -> {
                same.total = 4;
                same.detail = new Detail();
                same.detail.rich = same;
              });
          work.locked(rich, () -> {});
          assertThat(List.of(rich.total, rich.doubled, rich.totalAtLoad)).containsExactly(4, 8, 4);
          assertThat(rich.detail.rich).isSameAs(rich);
          work.locked(rich, () -> rich.total++);
          rich.total++;
          // The formula is behind again, which is no conflict.
          work.locked(rich, () -> rich.total++);
        });
    assertThat(storedTotal(id)).isEqualTo(7);
  }

  @Test
  void aChangeThroughACollectionThatTheCallerStillHoldsIsSaved() {
    long id = newRich();
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          List<String> bag = rich.bag;
          List<Line> lines = rich.lines;
          changeElsewhere(
              id,
              (same, other) -> {
                same.bag.add("theirs");
                same.lines.add(line(same));
              });
          work.locked(rich, () -> bag.add("inside"));
          bag.add("after");
          lines.remove(0);
          work.locked(rich, () -> lines.add(line(rich)));
        });
    elsewhere(
        other -> {
          Rich rich = other.find(Rich.class, id);
          assertThat(rich.bag).containsExactlyInAnyOrder("same", "theirs", "inside", "after");
          assertThat(rich.lines).hasSize(2);
        });
  }

  @Test
  void aLoopOverACollectionSurvivesItsReload() {
    long id = newRich();
    changeElsewhere(id, (rich, other) -> rich.lines.add(line(rich)));
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          for (Line line : rich.lines) {
            changeElsewhere(id, (same, other) -> same.lines.add(line(same)));
            work.locked(line, () -> line.text = "done");
          }
          assertThat(rich.lines).hasSize(4);
        });
    assertThat(showStored(id).get("mappedBy")).startsWith("[done, done, w");
  }

  @Test
  void anEditToAnObjectThatWasReplacedFailsAndIsNotDropped() {
    long id = newRich();
    node.inView(
        () -> {
          Contact contact = loadWhole(id).contact;
          changeElsewhere(id, (same, other) -> same.contact.city = "theirs");
          assertThatThrownBy(() -> work.locked(id, () -> contact.city = "ours"))
              .isInstanceOf(NamedLockStaleReadException.class)
              .hasMessageContaining("contact of Rich");
        });
    node.inView(
        () -> {
          Iterator<String> bag = loadWhole(id).bag.iterator();
          assertThat(bag.next()).isEqualTo("same");
          changeElsewhere(id, (same, other) -> same.bag.add("theirs"));
          assertThatThrownBy(() -> work.locked(id, bag::remove))
              .isInstanceOf(NamedLockStaleReadException.class)
              .hasMessageContaining("collection bag of Rich");
        });
  }

  @Test
  void aSortedCollectionFollowsAChangeToAnElement() {
    long id = newRich();
    changeElsewhere(id, (rich, other) -> rich.lines.add(line(rich)));
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          Line first = rich.lines.get(0);
          changeElsewhere(id, (same, other) -> same.lines.get(0).text = "z");
          work.locked(rich, () -> assertThat(rich.lines).hasSize(2).endsWith(first));
        });
  }

  @Test
  void elementsWhoseIdHasAnAssociationAndNoClassAreMadeCurrent() {
    Consumer<Integer> addSeat =
        place ->
            node.jdbc().update("INSERT INTO seat (team_id, place, total) VALUES (0, ?, 0)", place);
    elsewhere(other -> other.persist(new Team()));
    addSeat.accept(1);
    node.inView(
        () -> {
          Team team = entities.find(Team.class, 0);
          Seat seat = team.seats.get(0);
          assertThat(statementsOf(() -> work.locked(seat, () -> {}))).isEqualTo(3);
          node.jdbc().update("UPDATE seat SET total = 3");
          addSeat.accept(2);
          work.locked(seat, () -> {});
          assertThat(team.seats).hasSize(2).contains(seat);
          assertThat(seat.total).isEqualTo(3);
        });
  }

  @Test
  void aRefusalChangesNoEntity() {
    long id = newRich();
    node.inView(
        () -> {
          Rich rich = loadWhole(id);
          changeElsewhere(
              id,
              (same, other) -> {
                same.total = 9;
                same.lines.get(0).text = "theirs";
              });
          rich.lines.get(0).text = "ours";
          assertThatThrownBy(() -> work.locked(rich, () -> {})).hasMessageContaining("Line '");
          assertThat(rich.total).isZero();
          assertThat(rich.lines.get(0).text).isEqualTo("ours");
        });
  }

  @Test
  void aRowThatAFilterHidesIsNotTakenForDeleted() {
    long id = stored(MappingsTest::part).id;
    node.inView(
        () -> {
          Part part = entities.getReference(Part.class, id);
          assertThat(part.toString()).isNotEmpty();
          entities.unwrap(Session.class).enableFilter("none");
          work.locked(part, () -> {});
          assertThat(entities.createQuery("from Part", Part.class).getResultList()).isEmpty();
          elsewhere(other -> other.remove(other.find(Part.class, id)));
          assertThatThrownBy(() -> work.locked(part, () -> {})).hasMessageContaining("deleted");
        });
  }

  @Test
  void aReferenceToARowThatARestrictionHidesStaysAsItIs() {
    long id = newRich();
    changeElsewhere(
        id,
        (rich, other) -> {
          rich.archived = new Archived();
          other.persist(rich.archived);
        });
    node.inView(
        () -> {
          Rich rich = entities.find(Rich.class, id);
          rich.total++;
          work.locked(rich, () -> rich.total++);
        });
    assertThat(
            node.jdbc()
                .queryForObject("SELECT total FROM rich WHERE archived_id > 0", Integer.class))
        .isEqualTo(2);
  }

  @Test
  void aConflictThatOnlyTheOldValuesWouldShowIsRefused() {
    elsewhere(other -> other.persist(new Versionless()));
    node.inView(
        () -> {
          Versionless entity = entities.find(Versionless.class, 0);
          work.locked(entity, () -> entity.total++);
          elsewhere(other -> other.find(Versionless.class, 0).total++);
          assertThatThrownBy(() -> work.locked(entity, () -> entity.total++))
              .isInstanceOf(NamedLockStaleReadException.class)
              .hasMessageContaining("@OptimisticLocking");
        });
  }

  @Test
  void aReadOnlyEntityWithAnIdInAnotherCaseIsMadeCurrent() {
    node.jdbc().update("INSERT INTO rate (code, total) VALUES ('EUR', 1)");
    node.inView(
        () -> {
          Rate rate = entities.find(Rate.class, "eur");
          node.jdbc().update("UPDATE rate SET total = 2");
          work.locked(rate, () -> assertThat(rate.total).isEqualTo(2));
        });
  }

  @Test
  void otherLayoutsOfTablesAndIdsAreMadeCurrent() {
    elsewhere(
        other -> {
          Van van = new Van();
          van.id = 1;
          List.of(new Vehicle(), van, new Truck(), new Pair()).forEach(other::persist);
        });
    node.inView(
        () -> {
          Vehicle vehicle = entities.find(Vehicle.class, 0);
          Van van = (Van) entities.find(Vehicle.class, 1);
          Truck truck = entities.find(Truck.class, 0);
          Pair pair = entities.createQuery("from Pair", Pair.class).getSingleResult();
          elsewhere(
              other -> {
                other.find(Vehicle.class, 0).total = 1;
                other.find(Van.class, 1).seats = 2;
                other.find(Truck.class, 0).tons = 3;
                other.createQuery("from Pair", Pair.class).getSingleResult().total = 4;
              });
          work.locked(List.of(vehicle, van, truck, pair), () -> {});
          assertThat(List.of(vehicle.total, van.seats, truck.tons, pair.total))
              .containsExactly(1, 2, 3, 4);
        });
  }
}
