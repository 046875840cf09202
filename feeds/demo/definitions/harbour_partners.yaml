customer: harbour

connections:
  lexer:
    partner: lexer
    destination: {kind: folder, path: lexer}
    feeds:
      purchases:
        documents:
          - type: purchase
            source: order-lines
            day: {column: placed_at, take: min}
            where: status <> 'cancelled'
            each: order_id
            fields:
              purchase_id: order_id
              action_at: {column: placed_at, take: min}
              type: {value: ecommerce}
              currency: {value: GBP}
              link:
                fields: {customer_id: customer_id}
              products:
                each: row
                fields:
                  quantity: quantity
                  price_paid: {sql: quantity * unit_price}
                  product_reference:
                    fields: {id: sku, id_type: {value: sku}}

  segmentstream:
    partner: segmentstream
    feeds:
      orders:
        answer_days_back: 1
        documents:
          - type: orders
            source: order-lines
            day: {column: placed_at, take: min}
            each: order_id
            fields:
              orderId: order_id
              createdAt: {column: placed_at, take: min}
              currency: {value: GBP}
              total: {sql: quantity * unit_price, take: sum}
              status: status
              userId: customer_id

  media-agency:
    partner: custom
    route: {kind: files, marker: manifest}
    destination: {kind: folder, path: media-agency}
    schemas:
      brand_sales:
        type: object
        required: [brand, units, revenue]
        properties:
          brand: {type: string}
          units: {type: integer}
          revenue: {type: number}
    feeds:
      brand-sales:
        documents:
          - type: brand_sales
            source: order-lines
            day: placed_at
            where: status <> 'cancelled'
            each: brand
            fields:
              brand: brand
              units: {column: quantity, take: sum}
              revenue: {sql: quantity * unit_price, take: sum}
