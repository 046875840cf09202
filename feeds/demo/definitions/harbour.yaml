customer: harbour
name: Harbour & Pine
timezone: Europe/London

sources:
  order-lines:
    kind: files
    path: orders/*.csv
    columns: {placed_at: datetime, quantity: integer, unit_price: decimal}
  page-views:
    kind: files
    path: pageviews/*.csv
    columns: {day: date, views: integer}
  searches:
    kind: files
    path: searches/*.csv
    columns: {day: date, searches: integer, results: integer}

connections:
  eram:
    partner: eram
    reader: arn:aws:iam::111122223333:user/eram
    destination: {kind: folder, path: bucket}
    feeds:
      sales:
        run_at: "05:00"
        due_at: "08:00"
        documents:
          - type: sales
            source: order-lines
            day: {column: placed_at, take: min}
            where: status <> 'cancelled'
            each: order_id
            fields:
              order_id: order_id
              created_at: {column: placed_at, take: min}
              products:
                each: row
                fields:
                  name: product
                  sku: sku
                  quantity: quantity
                  revenue: {sql: quantity * unit_price}
                  brand: brand
                  category: category
      pageviews:
        run_at: "05:00"
        due_at: "08:00"
        allow_rejects: 5%
        documents:
          - type: pageviews
            source: page-views
            day: day
            fields: {date: day, url: path, views: views, sku: sku, brand: brand, category: category}
      search-terms:
        run_at: "05:00"
        due_at: "08:00"
        documents:
          - type: search_terms
            source: searches
            day: day
            fields: {date: day, term: term, searches: searches, results: results}
