import com.wechat.pay.java.core.RSAPublicKeyConfig;
import com.wechat.pay.java.core.http.DefaultHttpClientBuilder;
import com.wechat.pay.java.core.http.HttpClient;
import com.wechat.pay.java.service.payments.nativepay.NativePayService;
import com.wechat.pay.java.service.payments.nativepay.model.CloseOrderRequest;
import com.wechat.pay.java.service.payments.nativepay.model.QueryOrderByOutTradeNoRequest;
import com.wechat.pay.java.service.refund.RefundService;
import com.wechat.pay.java.service.refund.model.AmountReq;
import com.wechat.pay.java.service.refund.model.CreateRequest;
import com.wechat.pay.java.service.refund.model.QueryByOutRefundNoRequest;
import java.net.URI;
import okhttp3.OkHttpClient;

/** With WeChat's own SDK, closes the trade "open" and refunds the trade "paid" at a stand-in, and prints their states. */
public class CloseAndRefund {
  public static void main(String[] args) {
    String merchant = System.getenv("merchantId");
    var config = new RSAPublicKeyConfig.Builder()
        .merchantId(merchant)
        .merchantSerialNumber(System.getenv("serial"))
        .privateKey(System.getenv("privateKey"))
        .publicKeyId(System.getenv("publicKeyId"))
        .publicKey(System.getenv("publicKey"))
        .apiV3Key("unused".repeat(6).substring(0, 32))
        .build();
    // The SDK knows only WeChat's own hosts, so each request is turned to the stand-in before it connects.
    int port = URI.create(System.getenv("url")).getPort();
    var loopback = new OkHttpClient.Builder().addInterceptor(chain -> {
      var url = chain.request().url().newBuilder().scheme("http").host("127.0.0.1").port(port).build();
      return chain.proceed(chain.request().newBuilder().url(url).build());
    });
    HttpClient http = new DefaultHttpClientBuilder().config(config).okHttpClient(loopback.build()).build();
    var payments = new NativePayService.Builder().httpClient(http).build();
    var refunds = new RefundService.Builder().config(config).httpClient(http).build();

    var query = new QueryOrderByOutTradeNoRequest();
    query.setMchid(merchant);
    query.setOutTradeNo("open");
    System.out.println(payments.queryOrderByOutTradeNo(query).getTradeState());
    var close = new CloseOrderRequest();
    close.setMchid(merchant);
    close.setOutTradeNo("open");
    payments.closeOrder(close);
    System.out.println(payments.queryOrderByOutTradeNo(query).getTradeState());

    query.setOutTradeNo("paid");
    long total = payments.queryOrderByOutTradeNo(query).getAmount().getTotal();
    var amount = new AmountReq();
    amount.setTotal(total);
    amount.setRefund(total);
    amount.setCurrency("CNY");
    var refund = new CreateRequest();
    refund.setOutTradeNo("paid");
    refund.setOutRefundNo("refund1");
    refund.setAmount(amount);
    System.out.println(refunds.create(refund).getStatus());

    System.out.println(payments.queryOrderByOutTradeNo(query).getTradeState());
    var earlier = new QueryByOutRefundNoRequest();
    earlier.setOutRefundNo("refund1");
    System.out.println(refunds.queryByOutRefundNo(earlier).getStatus());
    System.exit(0);
  }
}
