package io.github.namedlock.tables;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

@Entity
@Table(name = "effect")
public class Effect {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  Integer id;

  int part;
  String step;
  int attempt;
}
