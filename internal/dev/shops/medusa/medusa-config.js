const { defineConfig } = require('@medusajs/framework/utils');

module.exports = defineConfig({
  projectConfig: {
    databaseUrl: process.env.DATABASE_URL,
    http: { storeCors: '', adminCors: '', authCors: '', jwtSecret: 'test-jwt-secret', cookieSecret: 'test-cookie-secret' },
  },
  admin: { disable: true }, // its pages need a build; the admin API stays
  modules: [{
    resolve: '@medusajs/medusa/payment',
    options: {
      providers: [{ resolve: '@medusajs/medusa/payment-stripe', id: 'stripe', options: { apiKey: 'none', webhookSecret: 'test-webhook-secret' } }],
    },
  }],
});
