import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;

/** Lets in every OAUTHBEARER token, and adds it to the file that the JAAS option "tokens" names. */
public class TokenRecorder implements AuthenticateCallbackHandler {
    private Path file;

    @Override
    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {
        file = Path.of((String) entries.get(0).getOptions().get("tokens"));
    }

    @Override
    public void handle(Callback[] callbacks) throws IOException {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback asked) {
                Files.writeString(file, asked.tokenValue() + "\n", StandardOpenOption.APPEND);
                long now = System.currentTimeMillis();
                asked.token(new BasicOAuthBearerToken(asked.tokenValue(), Set.of(), now + 900_000, "tarn", now));
            }
        }
    }

    @Override
    public void close() {}
}
