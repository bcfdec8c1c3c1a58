// Fills the empty database at DATABASE_URL, and serves Medusa on PORT. Only the item 3003 has little stock,
// so that any other order too many is the gateway's fault.
Object.assign(process.env, { NODE_ENV: 'production', MEDUSA_DISABLE_TELEMETRY: 'true', NO_UPDATE_NOTIFIER: '1', XDG_CONFIG_HOME: __dirname, LOG_LEVEL: 'warn' });
const { execFileSync } = require('node:child_process');
const express = require('express');
const Stripe = require('stripe');

// Medusa's Stripe provider is the real one, but Stripe's servers are replaced by this map.
// POST /cards/INTENT/STATUS does what a card form in the page would.
function replaceStripe(app) {
  const intents = new Map();
  const move = (id, status) => ({ ...Object.assign(intents.get(id), { status }) });
  Object.assign(Stripe.resources.PaymentIntents.prototype, {
    async create(request) {
      const id = `pi_${intents.size}`;
      intents.set(id, { ...request, id });
      return move(id, 'requires_payment_method');
    },
    retrieve: async (id) => ({ ...intents.get(id) }),
    capture: async (id) => move(id, 'succeeded'),
    cancel: async (id) => move(id, 'canceled'),
  });
  app.post('/cards/:id/:status', (req, res) => res.json(move(req.params.id, req.params.status)));
}

async function fill(container) {
  const flows = require('@medusajs/medusa/core-flows');
  const run = async (name, input) => (await flows[`${name}Workflow`](container).run({ input })).result;
  const [auth, fulfillment, link] = ['auth', 'fulfillment', 'link'].map((name) => container.resolve(name));

  const admin = { email: 'admin@shop.example', password: 'test-password' };
  const { authIdentity } = await auth.register('emailpass', { body: admin });
  await run('createUserAccount', { authIdentityId: authIdentity.id, userData: { email: admin.email } });

  const [channel] = await run('createSalesChannels', { salesChannelsData: [{ name: 'Web' }] });
  const [key] = await run('createApiKeys', { api_keys: [{ title: 'Web', type: 'publishable', created_by: '' }] });
  await run('linkSalesChannelsToApiKey', { id: key.id, add: [channel.id] });
  await run('createRegions', {
    regions: [{ name: 'Europe', currency_code: 'eur', countries: ['de'], payment_providers: ['pp_system_default', 'pp_stripe_stripe'] }],
  });

  const [location] = await run('createStockLocations', { locations: [{ name: 'Warehouse' }] });
  await run('linkSalesChannelsToStockLocation', { id: location.id, add: [channel.id] });
  const [profile] = await run('createShippingProfiles', { data: [{ name: 'Parcel', type: 'default' }] });
  const set = await fulfillment.createFulfillmentSets({
    name: 'Delivery', type: 'shipping', service_zones: [{ name: 'Germany', geo_zones: [{ type: 'country', country_code: 'de' }] }],
  });
  for (const to of [{ fulfillment_provider_id: 'manual_manual' }, { fulfillment_set_id: set.id }]) {
    await link.create({ stock_location: { stock_location_id: location.id }, fulfillment: to });
  }
  await run('createShippingOptions', [{
    name: 'Post', price_type: 'flat', provider_id: 'manual_manual', service_zone_id: set.service_zones[0].id,
    shipping_profile_id: profile.id, type: { label: 'Post', code: 'post' }, prices: [{ currency_code: 'eur', amount: 5 }],
  }]);

  await run('createProducts', {
    products: Object.entries({ launch: '1001', 'other-size': '1002', ordinary: '2002', bare: '3003' }).map(([handle, sku]) => ({
      title: handle, handle, status: 'published', shipping_profile_id: profile.id, sales_channels: [{ id: channel.id }],
      options: [{ title: 'Size', values: ['M'] }],
      variants: [{ title: 'M', sku, options: { Size: 'M' }, prices: [{ currency_code: 'eur', amount: 100 }] }],
    })),
  });
  const items = await container.resolve('inventory').listInventoryItems();
  await run('createInventoryLevels', {
    inventory_levels: items.map((item) => ({ inventory_item_id: item.id, location_id: location.id, stocked_quantity: item.sku === '3003' ? 5 : 1000 })),
  });
}

async function main() {
  execFileSync(process.execPath, [require.resolve('@medusajs/cli/cli.js'), 'db:migrate', '--execute-all-links', '--skip-scripts'], { stdio: 'inherit' });
  const app = express();
  replaceStripe(app);
  const { container } = await require('@medusajs/medusa/loaders/index').default({ directory: __dirname, expressApp: app });
  await fill(container);
  app.listen(Number(process.env.PORT), '127.0.0.1', () => console.log('the shop is ready'));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
