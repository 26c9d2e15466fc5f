import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Posts its standard input to each address with the client's defaults, which offer HTTP/2, and prints the statuses. */
public class Post {
    public static void main(String[] addresses) throws Exception {
        var client = HttpClient.newHttpClient();
        var body = HttpRequest.BodyPublishers.ofByteArray(System.in.readAllBytes());
        for (var address : addresses) {
            var request = HttpRequest.newBuilder(URI.create(address)).header("Content-Type", "application/json");
            var response = client.send(request.POST(body).build(), HttpResponse.BodyHandlers.discarding());
            System.out.println(response.statusCode());
        }
    }
}
