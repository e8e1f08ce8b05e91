package io.github.namedlock.transactions;

import io.github.namedlock.support.App;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.batch.core.job.JobExecution;
import org.springframework.batch.core.job.builder.JobBuilder;
import org.springframework.batch.core.job.parameters.JobParameters;
import org.springframework.batch.core.repository.JobRepository;
import org.springframework.batch.core.repository.support.JdbcJobRepositoryFactoryBean;
import org.springframework.batch.core.step.Step;
import org.springframework.batch.core.step.builder.StepBuilder;
import org.springframework.batch.infrastructure.item.ExecutionContext;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.transaction.PlatformTransactionManager;

/** A Spring Batch job with one step, in the API of this Boot version. */
final class BatchJob {
  private BatchJob() {}

  /** Runs it in chunks of two, and returns what went wrong. */
  static List<Throwable> run(App node, Supplier<Integer> reader, Consumer<Integer> writer)
      throws Exception {
    DataSource dataSource = node.get(DataSource.class);
    PlatformTransactionManager manager = node.get(PlatformTransactionManager.class);
    new ResourceDatabasePopulator(
            new ClassPathResource("org/springframework/batch/core/schema-mysql.sql"))
        .execute(dataSource);
    var factory = new JdbcJobRepositoryFactoryBean();
    factory.setDataSource(dataSource);
    factory.setTransactionManager(manager);
    factory.afterPropertiesSet();
    JobRepository repository = factory.getObject();
    Step step =
        new StepBuilder("step", repository)
            .<Integer, Integer>chunk(2)
            .transactionManager(manager)
            .reader(reader::get)
            .writer(chunk -> chunk.forEach(writer))
            .build();
    JobExecution execution =
        repository.createJobExecution(
            repository.createJobInstance("job", new JobParameters()),
            new JobParameters(),
            new ExecutionContext());
    new JobBuilder("job", repository).start(step).build().execute(execution);
    return execution.getAllFailureExceptions();
  }
}
