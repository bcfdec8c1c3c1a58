// Fills the empty database at DATABASE_URL, and serves Vendure on PORT. Only the item 3003 has little stock,
// so that any other order too many is the gateway's fault.
process.env.VENDURE_DISABLE_TELEMETRY = 'true';
const { bootstrap, dummyPaymentHandler } = require('@vendure/core');
const { populate } = require('@vendure/core/cli');

const config = {
  apiOptions: { hostname: '127.0.0.1', port: Number(process.env.PORT) },
  authOptions: {
    tokenMethod: ['bearer', 'cookie'],
    cookieOptions: { secret: 'test-cookie-secret' },
    superadminCredentials: { identifier: 'admin@shop.example', password: 'test-password' },
  },
  dbConnectionOptions: { type: 'postgres', url: process.env.DATABASE_URL, synchronize: true },
  paymentOptions: { paymentMethodHandlers: [dummyPaymentHandler] },
};

const settings = {
  defaultLanguage: 'en',
  defaultZone: 'Europe',
  countries: [{ name: 'Germany', code: 'DE', zone: 'Europe' }],
  taxRates: [{ name: 'standard', percentage: 0 }],
  shippingMethods: [{ name: 'Post', price: 500 }],
  paymentMethods: [
    { name: 'Standard Payment', handler: { code: dummyPaymentHandler.code, arguments: [{ name: 'automaticSettle', value: 'false' }] } },
  ],
  collections: [],
};

populate(() => bootstrap(config), settings, 'products.csv').then(() => console.log('the shop is ready'));
