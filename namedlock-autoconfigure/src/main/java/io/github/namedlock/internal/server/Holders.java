package io.github.namedlock.internal.server;

import io.github.namedlock.LockHolder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/**
 * Tells nodes who is behind a session id. Without grants, all that one session can learn of another
 * is which names it holds. So each session holds a badge, one helper name per character of {@code
 * application@host}, and a reader tries every character at each position.
 */
final class Holders {
  private static final int MAX_LENGTH = 64;
  private static final int POSITIONS_PER_READ = 8;
  private static final int CACHE_SIZE = 256;
  private static final char FIRST = '!';
  private static final char LAST = '~';
  private static final int ALPHABET = LAST - FIRST + 1;

  private record Key(LeasedSession reader, long id) {}

  // Keyed by the reading session too, because ids start again when the server does.
  private final Map<Key, CompletableFuture<LockHolder>> cache = new ConcurrentHashMap<>();

  static List<LockCommand> badge(long sessionId, String node) {
    String text = node.replaceAll("[^" + FIRST + "-" + LAST + "]", "_");
    int start = Math.max(0, text.length() - MAX_LENGTH);
    return IntStream.range(start, text.length())
        .mapToObj(i -> LockCommand.take(Names.badge(sessionId, i - start, text.charAt(i))))
        .toList();
  }

  /** Asks who has a lock. */
  CompletableFuture<Optional<LockHolder>> find(LeasedSession reader, LockName name) {
    LockCommand peek = LockCommand.peek(name.onServer());
    CompletableFuture<Void> asked = reader.submit(List.of(peek));
    reader.flush(false);
    return asked.thenCompose(
        done ->
            peek.answer() == 0
                ? CompletableFuture.completedFuture(Optional.empty())
                : describe(reader, peek.answer()).thenApply(Optional::of));
  }

  /** Never fails: what cannot be learnt is left out. */
  CompletableFuture<LockHolder> describe(LeasedSession reader, long id) {
    if (cache.size() > CACHE_SIZE) {
      cache.clear();
    }
    CompletableFuture<LockHolder> holder = new CompletableFuture<>();
    CompletableFuture<LockHolder> known = cache.putIfAbsent(new Key(reader, id), holder);
    if (known != null) {
      return known;
    }
    LockCommand address = LockCommand.address(id);
    CompletableFuture<String> from =
        reader.submit(List.of(address)).handle((done, error) -> address.text());
    read(reader, id, "", 1)
        .exceptionally(error -> "")
        .thenAcceptBoth(
            from,
            (node, text) ->
                holder.complete(
                    new LockHolder(
                        id, node.isEmpty() ? null : node, text.isEmpty() ? null : text)));
    return holder;
  }

  private static CompletableFuture<String> read(
      LeasedSession reader, long id, String start, int positions) {
    List<LockCommand> tries =
        IntStream.range(0, positions * ALPHABET)
            .mapToObj(
                i ->
                    LockCommand.peek(
                        Names.badge(
                            id, start.length() + i / ALPHABET, (char) (FIRST + i % ALPHABET))))
            .toList();
    CompletableFuture<Void> answered = reader.submit(tries);
    reader.flush(false);
    return answered.thenCompose(
        done -> {
          StringBuilder node = new StringBuilder(start);
          for (int i = 0; i < tries.size(); i++) {
            if (tries.get(i).answer() == id) {
              node.append((char) (FIRST + i % ALPHABET));
            }
          }
          return node.length() == start.length() + positions && node.length() < MAX_LENGTH
              ? read(reader, id, node.toString(), POSITIONS_PER_READ)
              : CompletableFuture.completedFuture(node.toString());
        });
  }
}
