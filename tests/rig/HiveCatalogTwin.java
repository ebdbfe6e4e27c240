import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hive.HiveCatalog;

/** The program behind the script "hive-catalog-twin". */
public class HiveCatalogTwin {
  public static void main(String[] args) throws Exception {
    var hadoop = new Configuration();
    hadoop.set("iceberg.engine.hive.enabled", "true");
    var catalog = new HiveCatalog();
    catalog.setConf(hadoop);
    catalog.initialize("twin", Map.of("uri", args[0]));
    for (int i = 1; i < args.length; i += 2) catalog.registerTable(TableIdentifier.parse(args[i]), args[i + 1]);
    System.exit(0);
  }
}
