package io.github.namedlock.internal.core;

import org.jspecify.annotations.Nullable;

/**
 * A list that can be walked with no memory and no lock, as the timer must while the heap is full.
 * Its monitor guards changes. A link that is removed still leads on, so a walk never ends early.
 */
final class Chain<T> {

  /** One element, which is in the chain at most once. */
  static final class Link<T> {
    final T value;
    volatile @Nullable Link<T> next;
    private @Nullable Link<T> previous;
    private boolean linked;

    Link(T value) {
      this.value = value;
    }
  }

  volatile @Nullable Link<T> first;

  synchronized void add(Link<T> link) {
    if (!link.linked) {
      Link<T> next = first;
      link.linked = true;
      link.previous = null;
      link.next = next;
      if (next != null) {
        next.previous = link;
      }
      first = link;
    }
  }

  synchronized void remove(Link<T> link) {
    if (link.linked) {
      Link<T> next = link.next;
      link.linked = false;
      if (next != null) {
        next.previous = link.previous;
      }
      if (link.previous == null) {
        first = next;
      } else {
        link.previous.next = next;
      }
      link.previous = null;
    }
  }
}
