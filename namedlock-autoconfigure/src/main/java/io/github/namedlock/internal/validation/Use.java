package io.github.namedlock.internal.validation;

import java.util.List;

/**
 * One thing that a method's code does with {@code this} or with its parameters.
 *
 * @param owner the class of the method or field, with slashes
 * @param origins for each slot that it is given, the local slot where that value began
 * @param detached whether it makes a task that is left to another thread, with nobody waiting
 */
record Use(
    Kind kind,
    String owner,
    String name,
    String descriptor,
    List<Integer> origins,
    boolean detached) {

  /** The origin of {@code this}, or of a static method's first parameter. */
  static final int THIS = 0;

  static final int UNKNOWN = -1;

  /** Making a lambda counts as calling its code. */
  enum Kind {
    INSTANCE_CALL,
    STATIC_CALL,
    /** Reads or writes a field of the value. */
    FIELD_ACCESS,
    /** Puts the value in a field or array. */
    STORE,
    RETURN
  }

  String signature() {
    return name + descriptor;
  }

  boolean isCall() {
    return kind == Kind.INSTANCE_CALL || kind == Kind.STATIC_CALL;
  }

  boolean isCallOnThis() {
    return kind == Kind.INSTANCE_CALL && originOf(0) == THIS;
  }

  int originOf(int slot) {
    return slot >= 0 && slot < origins.size() ? origins.get(slot) : UNKNOWN;
  }

  Use asDetached() {
    return new Use(kind, owner, name, descriptor, origins, true);
  }

  /** This use, as the method sees it that called the one in which it stands. */
  Use through(Use call) {
    return new Use(
        kind,
        owner,
        name,
        descriptor,
        origins.stream().map(call::originOf).toList(),
        detached || call.detached);
  }
}
