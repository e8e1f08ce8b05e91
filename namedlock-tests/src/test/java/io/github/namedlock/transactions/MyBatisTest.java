package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.session.SqlSessionFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.mybatis.spring.SqlSessionFactoryBean;
import org.mybatis.spring.SqlSessionTemplate;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** MyBatis answers a repeated query from memory for as long as a transaction lasts. */
class MyBatisTest extends ServerTest {

  interface Totals {
    @Select("SELECT total FROM counter WHERE id = 1")
    int read();

    @Update("UPDATE counter SET total = #{total} WHERE id = 1")
    void write(int total);
  }

  @ParameterizedTest
  @ValueSource(
      ints = {
        TransactionDefinition.PROPAGATION_REQUIRED,
        TransactionDefinition.PROPAGATION_SUPPORTS
      })
  void aQueryFromBeforeTheLockIsAskedAgain(int propagation) throws Exception {
    outsider.createCounter();
    App node = app().start();
    SqlSessionFactoryBean factoryBean = new SqlSessionFactoryBean();
    factoryBean.setDataSource(node.get(DataSource.class));
    SqlSessionFactory factory = factoryBean.getObject();
    factory.getConfiguration().addMapper(Totals.class);
    Totals totals = new SqlSessionTemplate(factory).getMapper(Totals.class);
    TransactionTemplate transaction = node.transaction();
    transaction.setPropagationBehavior(propagation);
    transaction.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);

    transaction.executeWithoutResult(
        status -> {
          assertThat(totals.read()).isZero();
          outsider.sql.update("UPDATE " + database + ".counter SET total = 10");
          node.locks().run("counter", () -> totals.write(totals.read() + 1));
        });

    assertThat(outsider.total()).isEqualTo(11);
  }
}
