package io.github.namedlock.entities;

import jakarta.persistence.ElementCollection;
import jakarta.persistence.Embeddable;
import jakarta.persistence.EmbeddedId;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Version;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Counters on shelves, with one entity for each way of mapping identity and inheritance. */
final class Shop {
  private Shop() {}

  @Entity(name = "Shelf")
  static class Shelf {
    @Id int id;

    @OneToMany(mappedBy = "shelf")
    List<Plain> plain = new ArrayList<>();

    @OneToMany(mappedBy = "shelf")
    Set<Versioned> versioned = new HashSet<>();

    @OneToMany(mappedBy = "shelf")
    List<Tool> tools = new ArrayList<>();

    @OneToMany(mappedBy = "shelf")
    List<Food> food = new ArrayList<>();

    @OneToMany(mappedBy = "shelf")
    List<Boxed> boxed = new ArrayList<>();

    @OneToMany(mappedBy = "shelf")
    List<Binned> binned = new ArrayList<>();
  }

  @MappedSuperclass
  abstract static class Stock {
    int number;
    int total;
    int noted;

    @ManyToOne(fetch = FetchType.LAZY)
    Shelf shelf;

    @ElementCollection Set<String> tags = new HashSet<>();

    abstract void identify(Object id);
  }

  @Entity(name = "Plain")
  static class Plain extends Stock {
    @Id long id;

    @Override
    void identify(Object id) {
      this.id = (Long) id;
    }
  }

  @Entity(name = "Versioned")
  static class Versioned extends Stock {
    @Id String id;
    @Version int version;

    @Override
    void identify(Object id) {
      this.id = (String) id;
    }
  }

  @Entity(name = "Tool")
  @Inheritance(strategy = InheritanceType.JOINED)
  abstract static class Tool extends Stock {
    @Id int id;
    @Version long version;

    @Override
    void identify(Object id) {
      this.id = (Integer) id;
    }
  }

  @Entity(name = "Saw")
  static class Saw extends Tool {
    int teeth = 24;
  }

  @Entity(name = "Food")
  static class Food extends Stock {
    @Id long id;

    @Override
    void identify(Object id) {
      this.id = (Long) id;
    }
  }

  @Entity(name = "Fruit")
  static class Fruit extends Food {
    String colour = "red";
  }

  @Embeddable
  record Place(String aisle, int slot) implements Serializable {}

  @Entity(name = "Boxed")
  static class Boxed extends Stock {
    @EmbeddedId Place place;

    @Override
    void identify(Object id) {
      place = (Place) id;
    }
  }

  static final class Bin implements Serializable {
    private static final long serialVersionUID = 1;
    String aisle;
    int slot;

    static Bin of(int slot) {
      Bin bin = new Bin();
      bin.aisle = "a" + slot % 2;
      bin.slot = slot;
      return bin;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Bin bin && bin.aisle.equals(aisle) && bin.slot == slot;
    }

    @Override
    public int hashCode() {
      return Objects.hash(aisle, slot);
    }
  }

  @Entity(name = "Binned")
  @IdClass(Bin.class)
  static class Binned extends Stock {
    @Id String aisle;
    @Id int slot;
    @Version int version;

    @Override
    void identify(Object id) {
      aisle = ((Bin) id).aisle;
      slot = ((Bin) id).slot;
    }
  }

  @SuppressWarnings("ImmutableEnumChecker")
  enum Kind {
    PLAIN(Plain.class, false, n -> (long) n, shelf -> shelf.plain),
    VERSIONED(Versioned.class, true, n -> "v" + n, shelf -> shelf.versioned),
    JOINED_SUBCLASS(Saw.class, true, n -> n, shelf -> shelf.tools),
    SINGLE_TABLE_SUBCLASS(Fruit.class, false, n -> 1000L * n, shelf -> shelf.food),
    EMBEDDED_ID(Boxed.class, false, n -> new Place("a" + n % 2, n), shelf -> shelf.boxed),
    ID_CLASS(Binned.class, true, Bin::of, shelf -> shelf.binned);

    final Class<? extends Stock> type;
    final boolean versioned;
    final IntFunction<Object> id;
    final Function<Shelf, Collection<? extends Stock>> onShelf;

    Kind(
        Class<? extends Stock> type,
        boolean versioned,
        IntFunction<Object> id,
        Function<Shelf, Collection<? extends Stock>> onShelf) {
      this.type = type;
      this.versioned = versioned;
      this.id = id;
      this.onShelf = onShelf;
    }
  }
}
