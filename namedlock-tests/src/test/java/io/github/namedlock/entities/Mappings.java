package io.github.namedlock.entities;

import jakarta.persistence.AttributeConverter;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.Convert;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.JoinTable;
import jakarta.persistence.Lob;
import jakarta.persistence.ManyToMany;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MapKey;
import jakarta.persistence.MapsId;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import jakarta.persistence.OrderBy;
import jakarta.persistence.OrderColumn;
import jakarta.persistence.PostLoad;
import jakarta.persistence.SecondaryTable;
import jakarta.persistence.Transient;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.Blob;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;
import org.hibernate.annotations.Any;
import org.hibernate.annotations.AnyDiscriminatorValue;
import org.hibernate.annotations.AnyKeyJavaClass;
import org.hibernate.annotations.DynamicUpdate;
import org.hibernate.annotations.Filter;
import org.hibernate.annotations.FilterDef;
import org.hibernate.annotations.Formula;
import org.hibernate.annotations.Immutable;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.annotations.NaturalId;
import org.hibernate.annotations.NotFound;
import org.hibernate.annotations.NotFoundAction;
import org.hibernate.annotations.OptimisticLockType;
import org.hibernate.annotations.OptimisticLocking;
import org.hibernate.annotations.SQLRestriction;
import org.hibernate.annotations.SortNatural;
import org.hibernate.type.SqlTypes;

/** An entity with an attribute for each kind of mapping, and a few that need an entity each. */
final class Mappings {
  private Mappings() {}

  @Entity(name = "Rich")
  static class Rich {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    int total;
    @Transient int totalAtLoad;

    @Formula("total * 2")
    int doubled;

    String text;
    UUID uuid;
    byte[] bytes;
    @Lob Blob picture;
    LocalDate day;

    @Enumerated(EnumType.STRING)
    Thread.State state;

    @Column(precision = 10, scale = 2)
    BigDecimal price;

    @Column(columnDefinition = "DECIMAL(10,2)")
    Double weight;

    @Column(columnDefinition = "FLOAT")
    Double ratio;

    @Column(columnDefinition = "CHAR(8)")
    String code;

    Instant instant;
    LocalTime time;
    OffsetDateTime offsetTime;
    ZonedDateTime zoned;

    @Column(columnDefinition = "DATETIME")
    LocalDateTime seconds;

    @Column(columnDefinition = "DATETIME")
    Date legacy;

    @Convert(converter = NoteConverter.class)
    Note note;

    @JdbcTypeCode(SqlTypes.JSON)
    Settings settings;

    @Embedded Size size;
    @Embedded Contact contact;

    @ManyToOne(fetch = FetchType.LAZY)
    Part lazyPart;

    @ManyToOne Part eagerPart;

    @ManyToOne
    @JoinColumn(referencedColumnName = "name")
    Part namedPart;

    @ManyToOne
    @NotFound(action = NotFoundAction.IGNORE)
    Part optionalPart;

    @ManyToOne
    @JoinTable(name = "rich_joined_part")
    Part joinedPart;

    @ManyToOne(fetch = FetchType.LAZY)
    Slot slot;

    @ManyToOne(fetch = FetchType.LAZY)
    Archived archived;

    @Any
    @AnyKeyJavaClass(Long.class)
    @AnyDiscriminatorValue(discriminator = "P", entity = Part.class)
    @Column(name = "any_type")
    @JoinColumn(name = "any_id")
    Object anything;

    @OneToOne(mappedBy = "rich", cascade = CascadeType.ALL)
    Detail detail;

    @OneToMany(mappedBy = "rich", cascade = CascadeType.ALL, orphanRemoval = true)
    @OrderBy("text")
    List<Line> lines = new ArrayList<>();

    @OneToMany(cascade = CascadeType.ALL)
    @JoinColumn(name = "rich_id", nullable = false)
    @OrderColumn
    List<Step> steps = new ArrayList<>();

    @ManyToMany
    @JoinTable(name = "rich_parts")
    Set<Part> parts = new HashSet<>();

    @ElementCollection List<String> bag = new ArrayList<>();

    @ElementCollection @OrderColumn List<String> ordered = new ArrayList<>();

    @ElementCollection @OrderColumn String[] array = {};

    @ElementCollection @SortNatural SortedSet<String> sorted = new TreeSet<>();

    @ElementCollection Set<Size> sizes = new HashSet<>();

    @ElementCollection List<Share> shares = new ArrayList<>();

    @ElementCollection
    @Column(precision = 10, scale = 2)
    Map<String, BigDecimal> prices = new HashMap<>();

    @ElementCollection Map<Part, Integer> amounts = new HashMap<>();

    @ElementCollection Map<Size, String> labels = new HashMap<>();

    @ManyToMany
    @JoinTable(name = "rich_parts_by_name")
    @MapKey(name = "name")
    Map<String, Part> partsByName = new HashMap<>();

    @PostLoad
    void remember() {
      totalAtLoad = total;
    }
  }

  @Entity(name = "Part")
  @FilterDef(name = "none", defaultCondition = "1 = 0")
  @Filter(name = "none")
  static class Part implements Serializable {
    private static final long serialVersionUID = 1;

    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @NaturalId String name = UUID.randomUUID().toString();
    int total;

    @Override
    public String toString() {
      return name;
    }
  }

  @Embeddable
  static class SlotId implements Serializable {
    private static final long serialVersionUID = 1;

    @ManyToOne(fetch = FetchType.LAZY)
    Part part;

    int place;
  }

  @Entity(name = "Slot")
  static class Slot {
    @EmbeddedId SlotId id = new SlotId();
    int total;

    @Override
    public String toString() {
      return id.part + "/" + id.place;
    }
  }

  /** The application never sees its rows, but others refer to them. */
  @Entity(name = "Archived")
  @SQLRestriction("id < 0")
  static class Archived {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;
  }

  @Entity(name = "Detail")
  static class Detail {
    @Id Long id;

    @MapsId @OneToOne Rich rich;
  }

  @Entity(name = "Line")
  static class Line {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @ManyToOne(fetch = FetchType.LAZY)
    Rich rich;

    String text;

    @Override
    public String toString() {
      return text;
    }
  }

  @Entity(name = "Step")
  static class Step {
    @Id @GeneratedValue UUID id;

    @Override
    public String toString() {
      return String.valueOf(id);
    }
  }

  @Embeddable
  record Size(Integer width, Integer height) {}

  @Embeddable
  record Share(@ManyToOne(fetch = FetchType.LAZY) Part part, int percent) {}

  @Embeddable
  static class Contact {
    String city;

    @ManyToOne(fetch = FetchType.LAZY)
    Part agent;

    @ElementCollection Set<String> phones = new HashSet<>();
  }

  /** Like the next, it has no equals method. */
  static class Note {
    String text;
  }

  static class Settings {
    public String theme;
  }

  static class NoteConverter implements AttributeConverter<Note, String> {
    @Override
    public String convertToDatabaseColumn(Note note) {
      return note == null ? null : note.text;
    }

    @Override
    public Note convertToEntityAttribute(String text) {
      Note note = new Note();
      note.text = text;
      return text == null ? null : note;
    }
  }

  @Entity(name = "Versionless")
  @DynamicUpdate
  @OptimisticLocking(type = OptimisticLockType.ALL)
  static class Versionless {
    @Id int id;
    int total;
  }

  @Entity(name = "Rate")
  @Immutable
  static class Rate {
    @Id String code;
    int total;
  }

  @Entity(name = "Vehicle")
  @Inheritance(strategy = InheritanceType.TABLE_PER_CLASS)
  static class Vehicle {
    @Id int id;
    int total;
  }

  @Entity(name = "Truck")
  @SecondaryTable(name = "truck_load")
  static class Truck {
    @Id int id;

    @Column(table = "truck_load")
    Integer tons;
  }

  @Entity(name = "Van")
  static class Van extends Vehicle {
    int seats;
  }

  /** Its id has no class of its own. */
  @Entity(name = "Pair")
  static class Pair implements Serializable {
    private static final long serialVersionUID = 1;
    @Id int one;
    @Id int two;
    int total;
  }

  @Entity(name = "Team")
  static class Team {
    @Id int id;

    @OneToMany(mappedBy = "team")
    List<Seat> seats = new ArrayList<>();
  }

  /** The same, with an association in the id. */
  @Entity(name = "Seat")
  static class Seat implements Serializable {
    private static final long serialVersionUID = 1;
    @Id @ManyToOne Team team;
    @Id int place;
    int total;
  }
}
